import type { Stored } from "../support/json/stored-form.js";

/** Plain JSON with a format version. A store keeps it as it is, and need not look inside. */
export type StoreEntry = Stored;

/** An append-only log for each conversation. Leases, retries and conflicts are handled on top of it. */
export interface ConversationStore {
  /** Every entry, in order, the latest append included. An unknown id has none. */
  load(id: string): Promise<StoreEntry[]>;
  /** Writes entry number `seq`, from 0, whole or not at all. It must reject if `seq` is taken. */
  append(id: string, seq: number, entry: StoreEntry): Promise<void>;
}

export interface DeletableStore extends ConversationStore {
  delete(id: string): Promise<void>;
}
