import { ConversationError } from "../support/errors/conversation-error.js";
import type { DeletableStore, StoreEntry } from "./store.js";

/** A store in this process's memory, for tests and local runs. It keeps each conversation until that is deleted. */
export function memoryStore(): DeletableStore {
  const logs = new Map<string, string[]>();
  return {
    async load(id) {
      return (logs.get(id) ?? []).map((entry) => JSON.parse(entry) as StoreEntry);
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
