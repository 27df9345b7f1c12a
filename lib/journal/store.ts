import type { Stored } from "../support/json/stored-form.js";
import { ConversationError } from "../support/errors/conversation-error.js";

/** Plain JSON with a format version. A store keeps it as it is, and need not look inside. */
export type StoreEntry = Stored;

/** The entries from number `from` up to and not including `to`, or the `last` so many. */
export type EntryRange =
  | { from: number; to?: number | undefined; last?: undefined }
  | { last: number; from?: undefined; to?: undefined };

/** An append-only log for each conversation. Leases, retries and conflicts are handled on top of it. */
export interface ConversationStore {
  /**
   * Every entry, in order, the latest append included. An unknown id has none.
   * With a `range`, a store may give just those entries, which makes an old conversation as cheap as a new one.
   */
  load(id: string, range?: EntryRange): Promise<StoreEntry[]>;
  /** Writes entry number `seq`, from 0, whole or not at all. It must reject if `seq` is taken. */
  append(id: string, seq: number, entry: StoreEntry): Promise<void>;
}

export interface DeletableStore extends ConversationStore {
  delete(id: string): Promise<void>;
}

/** A store in this process's memory, for tests and local runs. It keeps each conversation until that is deleted. */
export function memoryStore(): DeletableStore {
  const logs = new Map<string, string[]>();
  return {
    async load(id, range) {
      const log = logs.get(id) ?? [];
      const from = range?.last === undefined ? range?.from : Math.max(log.length - range.last, 0);
      return log.slice(from, range?.to).map((entry) => JSON.parse(entry) as StoreEntry);
    },
    async append(id, seq, entry) {
      const log = logs.get(id) ?? [];
      if (seq !== log.length) throw new ConversationError("conflict", `Entry ${seq} is not the log's next.`);
      log.push(JSON.stringify(entry));
      logs.set(id, log);
    },
    async delete(id) {
      logs.delete(id);
    },
  };
}
