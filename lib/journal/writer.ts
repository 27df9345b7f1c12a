import { storedSizeOf } from "../support/json/stored-form.js";
import type { Change } from "./changes.js";
import { isAside, type Entry, type Place } from "./entries.js";
import { Overtaken, type Log } from "./log.js";
import type { Replica } from "./replica.js";
import { snapshotOf } from "./snapshots/snapshot.js";

/** A snapshot that saves less is not worth its write. */
const MIN_SAVED_BYTES = 16_000;
const SNAPSHOT_PATIENCE_MS = 3000;

/** Puts a run's changes into the log that its replica was read from, in order and each once. */
export class Writer {
  /** They are in the replica, and in no entry yet. */
  readonly unsaved: Change[] = [];
  /** An entry whose append failed. It may yet have landed, so it goes first and unchanged. */
  #inDoubt: { entry: Entry; untilId: number } | undefined;
  /** The place after an entry that is surely of the conversation which this run began with. */
  #anchor: Place | undefined;

  constructor(
    private readonly log: Log,
    readonly replica: Replica,
  ) {
    if (replica.next.seq > 0) this.#anchor = replica.next;
  }

  get isInDoubt(): boolean {
    return this.#inDoubt !== undefined;
  }

  /** All that the log may lack. */
  get unconfirmed(): Change[] {
    return [...(this.#inDoubt?.entry.changes ?? []), ...this.unsaved];
  }

  /** @throws Overtaken */
  async append(leaseUntil: number | undefined, patienceMs: number): Promise<void> {
    const { from, conversation } = this.replica;
    await this.#land(patienceMs);
    const changes = this.unsaved.splice(0);
    const entry = { writer: crypto.randomUUID(), changes, leaseUntil, snapshotAt: from || undefined };
    this.#inDoubt = { entry, untilId: conversation.history.nextId };
    await this.#land(patienceMs);
  }

  /** Writes a snapshot if a later run would otherwise read over twice its size. It is for after the release. */
  async leaveSnapshot(): Promise<void> {
    const { log, replica } = this;
    if (log.ignoresRanges || replica.conversation.mayUndoEdit || replica.bytes < MIN_SAVED_BYTES) return;
    const snapshot = snapshotOf(replica.conversation);
    const bytes = storedSizeOf(snapshot);
    if (replica.bytes < Math.max(2 * bytes, bytes + MIN_SAVED_BYTES)) return;
    // Readers trust a snapshot, so one of a deleted conversation must never land in a new one that has its id.
    const { seq = 1, after } = this.#anchor ?? {};
    const { entries } = await log.read({ from: seq - 1, to: seq });
    if (!entries.some(({ writer }) => writer === after)) return;
    const entry = { writer: crypto.randomUUID(), changes: [], snapshotAt: replica.next.seq, snapshot };
    replica.takeIn(await log.appendOnce(entry, replica.next, SNAPSHOT_PATIENCE_MS));
  }

  /** Appends the entry that is in doubt, after any asides that have taken its place. */
  async #land(patienceMs: number): Promise<void> {
    const { log, replica } = this;
    while (this.#inDoubt) {
      const { entry, untilId } = this.#inDoubt;
      const found = await log.append(entry, replica.next, patienceMs);
      if (found.entries[0]?.writer === entry.writer) {
        this.#inDoubt = undefined;
        replica.noteOwn(found, untilId);
      } else if (found.entries.every(isAside)) replica.takeIn(found);
      else throw new Overtaken();
      this.#anchor ??= found.next;
    }
  }
}
