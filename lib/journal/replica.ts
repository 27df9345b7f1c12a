import { storedSizeOf } from "../support/json/stored-form.js";
import { Conversation, type Change } from "./changes.js";
import type { Place, PlacedEntry, Stretch } from "./entries.js";
import type { Log } from "./log.js";
import { conversationOf } from "./snapshots/snapshot.js";

export const LEASE_MS = 60_000;
/** A lease from a clock that is further ahead is ignored, since a writer that died would keep others out for that long. */
const MAX_CLOCK_LEAD_MS = 240_000;

/** A conversation as its log had it, up to some place. */
export class Replica {
  readonly conversation: Conversation;
  /** The entry from which it was read. */
  readonly from: number;
  next: Place = { seq: 0 };
  /** Of the entries from there on. */
  bytes = 0;
  bytesAtIndex = 0;
  /** The newest entry that is no aside. Its writer may hold the lease. */
  holder: Pick<PlacedEntry, "version" | "leasedFor"> = {};
  /** In epoch milliseconds. */
  leaseUntil = 0;
  /** A run was asked to stop, and has neither said that it did nor given up its lease. */
  isStopOwed = false;
  /** A later snapshot has made it dearer to go on from than to read again. */
  isOutdated = false;
  /** It is ahead of the log while a run records its changes in it, and astray if that run could not save them all. */
  standing: "level" | "written to" | "astray" = "level";
  #placedUntil = 0;

  /** Unless the entries begin with the first or with a snapshot, it has only the parts that they add. */
  constructor(stretch: Stretch = { entries: [], next: { seq: 0 } }) {
    const { seq = 0, snapshot } = stretch.entries[0] ?? {};
    this.from = seq;
    this.conversation = snapshot ? conversationOf(snapshot) : new Conversation();
    this.takeIn(stretch);
    this.isOutdated = false;
  }

  /** Reads the log from its newest snapshot or, with `seq`, from the last one before that entry. */
  static async of(log: Log, seq?: number): Promise<Replica> {
    const end = await log.read(seq === undefined ? { last: 1 } : { from: seq });
    return new Replica(await backToSnapshot(log, end));
  }

  /** Whether a run held the lease, and may still. */
  get isLeased(): boolean {
    return this.leaseUntil > Date.now();
  }

  /** It cannot if their writer had read further back than it has. */
  canTakeIn({ entries }: Stretch): boolean {
    return entries.every(({ snapshotAt = 0 }) => snapshotAt >= this.from);
  }

  /** For entries that others wrote. */
  takeIn({ entries, next }: Stretch): void {
    for (const entry of entries) {
      for (const change of entry.changes) this.conversation.apply(change);
      this.#note(entry);
    }
    this.next = next;
  }

  /** For an entry whose changes have been applied. They added the parts before `untilId`. */
  noteOwn({ entries, next }: Stretch, untilId: number): void {
    for (const entry of entries) this.#note(entry, untilId);
    this.next = next;
  }

  /** Takes in what has been written since. It gives `false` if the log has to be read anew. */
  async catchUp(log: Log): Promise<boolean> {
    const { next } = this;
    const newer =
      this.standing === "astray" ? undefined : await log.readOn(next, { rereadsLast: !this.isLeased });
    if (!newer || !this.canTakeIn(newer)) return false;
    // Another reader, or a run, may have got there first.
    if (this.next === next && this.standing === "level") this.takeIn(newer);
    return true;
  }

  /** Notes that an entry holds the parts, up to this id, that no earlier one did. */
  #place(seq: number, untilId = this.conversation.history.nextId): void {
    const { parts } = this.conversation.history;
    for (let index = parts.length - 1; index >= 0 && parts[index]!.id >= this.#placedUntil; index--)
      if (parts[index]!.id < untilId) parts[index]!.seq ??= seq;
    this.#placedUntil = untilId;
  }

  #note(entry: PlacedEntry, untilId?: number): void {
    const { seq, leaseUntil = 0, version, leasedFor, snapshot, isAside } = entry;
    if (!isAside) this.#place(seq, untilId);
    if (!isAside) this.holder = { version, leasedFor };
    const has = (wanted: Change["type"]) => entry.changes.some(({ type }) => type === wanted);
    this.isStopOwed = has("stop") || (this.isStopOwed && leaseUntil > 0 && !has("stopped"));
    this.bytes += storedSizeOf(entry);
    if (entry.index !== undefined) this.bytesAtIndex = this.bytes;
    this.isOutdated ||= snapshot !== undefined;
    // A version 1 claim lasted as long as its tools might.
    const isCredible = version === 1 || leaseUntil < Date.now() + LEASE_MS + MAX_CLOCK_LEAD_MS;
    this.leaseUntil = isCredible ? leaseUntil : 0;
  }
}

/** An entry can be applied only to what its writer had read, which is more than the newest snapshot if it went back. */
export async function backToSnapshot(log: Log, end: Stretch): Promise<Stretch> {
  const [before, first] = end.entries;
  if (!before || before.seq === 0) return end;
  // The entry before a snapshot shows that it is not a stray from a deleted conversation.
  const own = first?.snapshot ? end.entries.slice(1) : end.entries;
  const from = own.reduce((least, { snapshotAt = 0 }) => Math.min(least, snapshotAt), Infinity);
  if (first?.snapshot && first.seq === from) return { ...end, entries: own };
  return backToSnapshot(log, await log.readBack(end, from <= before.seq ? Math.max(from - 1, 0) : 0));
}
