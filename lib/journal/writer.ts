import type { Change } from "./changes.js";
import { newWriter, type Entry, type Place, type Stretch } from "./entries.js";
import { Overtaken, type Log } from "./log.js";
import type { Replica } from "./replica.js";
import { shortcutFor } from "./snapshots/shortcut.js";

const SHORTCUT_PATIENCE_MS = 3000;

interface Offered {
  entry: Entry;
  /** It holds the parts before this id. */
  untilId: number;
}

/** Puts a run's changes into the log that its replica was read from, in order and each once. */
export class Writer {
  /** They are in the replica, and in no entry yet. */
  readonly unsaved: Change[] = [];
  /** An entry whose append failed. It may yet have landed, so it goes first and unchanged. */
  #inDoubt: Offered | undefined;
  /** The place after an entry that is surely of the conversation which this run began with. */
  #anchor: Place | undefined;

  constructor(
    private readonly log: Log,
    readonly replica: Replica,
    /** Hears each change that someone else has left in the log. */
    private readonly onAside: (change: Change) => void = () => {},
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

  /**
   * It gives `false`, and has written nothing new, if the entry `isCalledOff` by what others have left.
   * @throws Overtaken
   */
  async append(
    lease: Pick<Entry, "leaseUntil" | "leasedFor">,
    patienceMs: number,
    isCalledOff = () => false,
  ): Promise<boolean> {
    const { from, conversation } = this.replica;
    while (this.#inDoubt) await this.#offer(this.#inDoubt, patienceMs);
    if (isCalledOff()) return false;
    const entry = {
      writer: newWriter(),
      changes: this.unsaved.splice(0),
      ...lease,
      snapshotAt: from || undefined,
    };
    const offered = { entry, untilId: conversation.history.nextId };
    while (!(await this.#offer(offered, patienceMs))) {
      if (!isCalledOff()) continue;
      this.unsaved.unshift(...entry.changes);
      this.#inDoubt = undefined;
      return false;
    }
    return true;
  }

  /** Takes in what others have left since the last append. Anything else is for the next append to find. */
  async look(): Promise<void> {
    const { next } = this.replica;
    const found = await this.log.readOn(next);
    if (found?.entries.length && this.replica.next === next && !this.#inDoubt) this.#takeAsides(found);
  }

  /** Writes a snapshot or an index, if one is due. It is for after the release. */
  async leaveShortcut(): Promise<void> {
    const { log, replica } = this;
    const shortcut = log.ignoresRanges ? undefined : shortcutFor(replica);
    if (!shortcut) return;
    // Readers trust it, so one of a deleted conversation must never land in a new one that has its id.
    const { seq = 1, after } = this.#anchor ?? {};
    const { entries } = await log.read({ from: seq - 1, to: seq });
    if (!entries.some(({ writer }) => writer === after)) return;
    const entry = { writer: newWriter(), changes: [], isAside: true, ...shortcut };
    replica.takeIn(await log.appendOnce(entry, replica.next, SHORTCUT_PATIENCE_MS));
  }

  /** Gives whether it landed. If not, asides have taken its place, and it is still in doubt. */
  async #offer(offered: Offered, patienceMs: number): Promise<boolean> {
    this.#inDoubt = offered;
    const { hasLanded, ...found } = await this.log.append(offered.entry, this.replica.next, patienceMs);
    if (hasLanded) {
      this.#inDoubt = undefined;
      this.replica.noteOwn(found, offered.untilId);
    } else if (!this.#takeAsides(found)) throw new Overtaken();
    this.#anchor ??= found.next;
    return hasLanded;
  }

  #takeAsides(found: Stretch): boolean {
    if (!found.entries.every(({ isAside }) => isAside)) return false;
    this.replica.takeIn(found);
    for (const { changes } of found.entries) changes.forEach(this.onAside);
    return true;
  }
}
