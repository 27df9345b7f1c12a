import type { Message, StopReason } from "@aws-sdk/client-bedrock-runtime";
import { fromStored, toStored } from "../support/json/stored-form.js";
import type { Change } from "./changes.js";
import type { Snapshot } from "./snapshots/snapshot.js";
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
  /** The entry from which this one's writer read the log, which is a snapshot. Default: the first. */
  snapshotAt?: number | undefined;
  /** Its writer holds no lease, and repeats the `leaseUntil` before it. So no other writer gives up for it. */
  isAside?: boolean;
  /** The question that the lease is for, until that is the newest one. */
  leasedFor?: string | undefined;
  /** The conversation as the entries before have left it. */
  snapshot?: Snapshot;
  /** Where each of its questions stands, as a `Past` says that. It lets a page be found while no snapshot has a past. */
  index?: string;
}

export interface PlacedEntry extends Entry, Place {
  /** Only as it is read. */
  version?: number;
}

/** Entries that follow each other, and the place after them. */
export interface Stretch {
  entries: PlacedEntry[];
  next: Place;
}

/** It only has to differ from those that compete for one place, and each entry holds two. */
export function newWriter(): string {
  return crypto.randomUUID().slice(-12);
}

export function placeAfter({ seq, writer }: PlacedEntry): Place {
  return { seq: seq + 1, after: writer };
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
 * which follow nothing in the chain, and take up places.
 */
export function readWhole(stored: StoreEntry[]): Stretch {
  const entries: PlacedEntry[] = [];
  const strays = new Set<number>();
  for (const [seq, row] of stored.entries()) {
    const read = readEntry(row, seq);
    const after = entries.at(-1)?.writer;
    if (read.version === 1) entries.push(fromVersionOne(read, { seq, after }));
    else if (read.after === after) entries.push(read);
    else strays.add(read.seq);
  }
  const last = entries.at(-1);
  const next = last ? placeAfter(last) : { seq: 0 };
  while (strays.has(next.seq)) next.seq++;
  return { entries, next };
}

/** Entries from the middle of a log, unless one is a stray or is of version 1, which does not say where it stands. */
export function readChain(stored: StoreEntry[]): PlacedEntry[] | undefined {
  const entries: PlacedEntry[] = [];
  for (const row of stored) {
    const read = readEntry(row, row?.seq);
    const before = entries.at(-1);
    if (read.version === 1 || (before && read.after !== before.writer)) return undefined;
    entries.push(read);
  }
  return entries;
}

function readEntry(row: StoreEntry, seq: unknown) {
  const what =
    typeof seq === "number" ? `Entry ${seq} of this conversation` : "An entry of this conversation";
  return fromStored<(PlacedEntry & { version: 2 | 3 }) | VersionOneEntry>(row, what, VERSION);
}

/** There a claim was also the lease, and an open turn without one was paused. */
function fromVersionOne(entry: VersionOneEntry, place: Place): PlacedEntry {
  const { writer = `entry-${place.seq}`, messages, stopReason, claimedUntil, withdraw } = entry;
  const changes: Change[] = [{ type: "messages", messages, stopReason, at: 0 }];
  if (withdraw) changes.push({ type: "withdraw", all: true });
  changes.push({ type: claimedUntil === undefined ? "pause" : "claim" });
  return { ...place, writer, changes, leaseUntil: claimedUntil, version: 1 };
}
