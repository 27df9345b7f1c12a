import type { Message, StopReason } from "@aws-sdk/client-bedrock-runtime";
import { fromStored, toStored } from "../support/json/stored-form.js";
import type { Change } from "./changes.js";
import type { StoreEntry } from "./store.js";

/** Earlier releases pass over a change that they do not know, so they must refuse these entries whole. */
const VERSION = 3;

/** What one append says. */
export interface Entry {
  /** Names this append, so that its writer can tell whether it landed. */
  writer: string;
  changes: Change[];
  /** Until this time, in epoch milliseconds, the writer has the conversation. */
  leaseUntil?: number | undefined;
  /** Only as it is read. */
  version?: number;
}

/** Where an entry stands. It records this, since a store does not say which of its rows are missing. */
export interface Place {
  seq: number;
  /** The `writer` of the entry before. The first has none. */
  after?: string | undefined;
}

interface VersionOneEntry {
  version: 1;
  writer?: string;
  messages: Message[];
  claimedUntil?: number;
  withdraw?: true;
  stopReason?: StopReason;
}

export function writeEntry(entry: Entry, place: Place): StoreEntry {
  return toStored({ ...place, ...entry }, VERSION);
}

/**
 * The chain of entries from the first one on. A run that outlived its conversation's deletion may have left others,
 * which follow nothing in the chain: `strays` has the places that they take up.
 */
export function readEntries(stored: StoreEntry[]): { chain: (Entry & Place)[]; strays: Set<number> } {
  const chain: (Entry & Place)[] = [];
  const strays = new Set<number>();
  for (const [seq, row] of stored.entries()) {
    const read = fromStored<(Entry & Place & { version: 2 | 3 }) | VersionOneEntry>(
      row,
      `Entry ${seq} of this conversation`,
      VERSION,
    );
    const after = chain.at(-1)?.writer;
    if (read.version === 1) chain.push(fromVersionOne(read, { seq, after }));
    else if (read.after === after) chain.push(read);
    else strays.add(read.seq);
  }
  return { chain, strays };
}

/** There a claim was also the lease, and an open turn without one was paused. */
function fromVersionOne(entry: VersionOneEntry, place: Place): Entry & Place {
  const { writer = `entry-${place.seq}`, messages, stopReason, claimedUntil, withdraw } = entry;
  const changes: Change[] = [{ type: "messages", messages, stopReason, at: 0 }];
  if (withdraw) changes.push({ type: "withdraw", all: true });
  changes.push({ type: claimedUntil === undefined ? "pause" : "claim" });
  return { ...place, writer, changes, leaseUntil: claimedUntil, version: 1 };
}
