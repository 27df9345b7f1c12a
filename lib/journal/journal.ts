import type { ToolResultBlock } from "@aws-sdk/client-bedrock-runtime";
import type { History } from "../history/history.js";
import { ConversationError } from "../support/errors/conversation-error.js";
import { storedSizeOf } from "../support/json/stored-form.js";
import type { Omission } from "../view/omissions.js";
import type { Change, Conversation } from "./changes.js";
import { isAside, type Entry, type Place } from "./entries.js";
import { Overtaken, type Log } from "./log.js";
import { depthOf, recall, recallResult } from "./recall.js";
import { LEASE_MS, Replica } from "./replica.js";
import { snapshotOf } from "./snapshot.js";

const RENEW_AFTER_MS = 20_000;
const SOON_MS = 100;
/** How long a save is tried when there is no lease to say so. */
const MIN_PATIENCE_MS = 3000;

/** A lease that cannot be given up runs out by itself, but keeps other runs out until then. */
const RELEASE_PATIENCE_MS = 1000;

/** A snapshot that saves less is not worth its write. */
const MIN_SAVED_BYTES = 16_000;

export interface JournalOptions {
  /** No lease lasts past this time, in epoch milliseconds. */
  savedBy?: number;
  /** Told when a save has failed for good, after which the run must not act. */
  onFailure?: (error: unknown) => void;
}

/**
 * A run's record of its conversation. A change takes effect at once, and reaches the store, if there is one, with
 * the next save. The first save takes the lease, each later one renews it, and `close` gives it up.
 */
export class Journal {
  replica = new Replica();
  #unsaved: Change[] = [];
  /** An entry whose append failed. It may yet have landed, so it goes first and unchanged. */
  #inDoubt: { entry: Entry; untilId: number } | undefined;
  /** The place after an entry that was the conversation's own before this run could have lost it. */
  #anchor: Place | undefined;
  #leasedAt: number | undefined;
  #renewal: NodeJS.Timeout | undefined;
  #isSavingSoon = false;
  #saving: Promise<unknown> = Promise.resolve();
  #failure: ConversationError | undefined;

  constructor(
    private readonly log?: Log,
    private readonly options: JournalOptions = {},
  ) {}

  get isStored(): boolean {
    return this.log !== undefined;
  }

  get conversation(): Conversation {
    return this.replica.conversation;
  }

  /** Whether another run held the lease when this one loaded, and may still. */
  get isBusy(): boolean {
    return this.replica.isLeased;
  }

  /** A run has loaded it, and has not closed it. */
  get isAtWork(): boolean {
    return this.replica.isWrittenTo;
  }

  /** Its run has ended, and the log may lack some of what it recorded. */
  get hasLostWork(): boolean {
    return !this.isAtWork && (this.#unsaved.length > 0 || this.#inDoubt !== undefined);
  }

  async read(): Promise<void> {
    if (this.log) this.replica = await Replica.of(this.log);
  }

  /** For a reader. It gives `false` if the log has to be read anew. */
  async catchUp(log: Log): Promise<boolean> {
    const { replica } = this;
    const { next } = replica;
    const newer = this.hasLostWork ? undefined : await log.readOn(next);
    if (!newer || newer.entries.some(({ snapshotAt = 0 }) => snapshotAt < replica.from)) return false;
    // Another refresh, or a run, may have got there first.
    if (replica.next === next && !replica.isWrittenTo) replica.takeIn(newer);
    return true;
  }

  /**
   * For a run, which may go back to a question. It starts from what an earlier journal has `seen`, so its first save
   * fails if anyone has written since.
   */
  async load({
    seen,
    goesBackTo,
  }: {
    seen?: Journal | undefined;
    goesBackTo?: string | undefined;
  }): Promise<void> {
    const { log } = this;
    if (!log) return;
    const known = seen && !seen.isAtWork && !seen.hasLostWork ? seen.replica : undefined;
    log.ignoresRanges = seen?.log?.ignoresRanges ?? false;
    let replica = known && !known.isOutdated ? known : await Replica.of(log);
    const depth = goesBackTo === undefined ? undefined : depthOf(goesBackTo, replica.conversation);
    if (depth !== undefined) replica = await Replica.of(log, depth);
    if (known && known.next.after !== replica.next.after) throw new Overtaken();
    replica.isWrittenTo = true;
    this.replica = replica;
    this.#anchor = replica.next.seq > 0 ? replica.next : undefined;
  }

  /** The history to read, with what a snapshot has left out of these questions and calls. */
  async historyWith(ids: Parameters<typeof recall>[2]): Promise<History> {
    const { history } = this.conversation;
    const earlier = this.log ? await recall(this.log, this.replica, ids) : [];
    return earlier.length > 0 ? history.after(earlier) : history;
  }

  async resultOf(toolUseId: string): Promise<ToolResultBlock | undefined> {
    return (
      this.conversation.history.resultOf(toolUseId) ??
      (this.log && recallResult(this.log, this.replica, toolUseId))
    );
  }

  record(change: Change): void {
    this.conversation.apply(change);
    if (this.log) this.#unsaved.push(change);
  }

  omit(omissions: readonly Omission[]): void {
    if (omissions.length > 0) this.record({ type: "omit", omissions });
  }

  /** Resolves once all that was recorded is in the store, and this run holds the lease. */
  async save(): Promise<void> {
    if (this.log) await this.#inTurn(() => this.#saveIf(this.#unsaved.length > 0));
  }

  /** For finished work that a crash must not lose. Whatever else is recorded in the next moment shares its append. */
  saveSoon(): void {
    // Work that keeps coming must not put its own save off.
    if (this.log && !this.#isSavingSoon) this.#saveAfter(SOON_MS);
  }

  /** Resolves once this run is sure of the lease. A process that was frozen finds out here that it has lost it. */
  async hold(): Promise<void> {
    if (this.log) await this.#inTurn(() => this.#saveIf(false));
  }

  /** Saves what is left, gives up the lease, and leaves a snapshot if later runs gain by one. */
  async close(): Promise<void> {
    await this.#inTurn(async () => {
      this.#cancelRenewal();
      // How a run stopped is saved with the release, and is not worth an error or a long wait.
      const hasWork = [...this.#unsaved, ...(this.#inDoubt?.entry.changes ?? [])].some(
        ({ type }) => type !== "stopped",
      );
      if (!hasWork && this.#leasedAt === undefined && !this.#inDoubt) return;
      if (hasWork && this.#failure && this.#failure.code !== "unavailable") throw this.#failure;
      const releaseMs = this.#leasedAt === undefined ? RELEASE_PATIENCE_MS / 2 : RELEASE_PATIENCE_MS;
      const patienceMs = hasWork && !this.#failure ? this.#patienceMs() : releaseMs;
      await this.#append({ patienceMs, keepsLease: false }).catch((error: unknown) => {
        if (hasWork) throw error;
      });
      // It is only a shortcut, so a run is the same without it.
      if (this.log && !this.#failure) await this.#leaveSnapshot(this.log).catch(() => {});
    }).finally(() => (this.replica.isWrittenTo = false));
  }

  async #leaveSnapshot(log: Log): Promise<void> {
    const { replica, conversation } = this;
    if (log.ignoresRanges || conversation.mayUndoEdit || replica.bytes < MIN_SAVED_BYTES) return;
    const snapshot = snapshotOf(conversation);
    const bytes = storedSizeOf(snapshot);
    if (replica.bytes < Math.max(2 * bytes, bytes + MIN_SAVED_BYTES)) return;
    // Readers trust a snapshot, so one of a deleted conversation must never land in a new one that has its id.
    const { seq = 1, after } = this.#anchor ?? {};
    if (!(await log.read({ from: seq - 1, to: seq })).entries.some(({ writer }) => writer === after)) return;
    const entry = { writer: crypto.randomUUID(), changes: [], snapshotAt: replica.next.seq, snapshot };
    replica.takeIn(await log.appendOnce(entry, replica.next, MIN_PATIENCE_MS));
  }

  #inTurn(work: () => Promise<unknown>): Promise<unknown> {
    const done = this.#saving.then(work);
    this.#saving = done.catch(() => {});
    return done;
  }

  async #saveIf(isWanted: boolean): Promise<void> {
    if (this.#failure) throw this.#failure;
    const isLeaseFresh = this.#leasedAt !== undefined && Date.now() - this.#leasedAt < 2 * RENEW_AFTER_MS;
    if (isLeaseFresh && !isWanted) return;
    this.#cancelRenewal();
    await this.#append({ patienceMs: this.#patienceMs(), keepsLease: true });
    this.#saveAfter(this.#unsaved.length > 0 ? SOON_MS : RENEW_AFTER_MS);
  }

  #saveAfter(ms: number): void {
    // A failure reaches the run through `onFailure`. The run may also have closed while this waited for its turn.
    const renew = () =>
      void this.#inTurn(async () => this.#leasedAt === undefined || this.#saveIf(true)).catch(() => {});
    this.#cancelRenewal();
    this.#renewal = setTimeout(renew, ms).unref();
    this.#isSavingSoon = ms === SOON_MS;
  }

  #cancelRenewal(): void {
    clearTimeout(this.#renewal);
    this.#isSavingSoon = false;
  }

  async #append({ patienceMs, keepsLease }: { patienceMs: number; keepsLease: boolean }): Promise<void> {
    try {
      await this.#land(patienceMs);
      const now = Date.now();
      const leaseUntil = keepsLease ? Math.min(now + LEASE_MS, this.options.savedBy ?? Infinity) : undefined;
      const snapshotAt = this.replica.from || undefined;
      const entry = { writer: crypto.randomUUID(), changes: this.#unsaved.splice(0), leaseUntil, snapshotAt };
      this.#inDoubt = { entry, untilId: this.conversation.history.nextId };
      await this.#land(patienceMs);
      this.#leasedAt = keepsLease ? now : undefined;
    } catch (error) {
      const hasStalled = error instanceof Overtaken && this.#leasedAt !== undefined;
      this.#failure = hasStalled ? lostLease(error) : (error as ConversationError);
      this.options.onFailure?.(this.#failure);
      throw this.#failure;
    }
  }

  /** Appends the entry that is in doubt, after any asides that have taken its place. */
  async #land(patienceMs: number): Promise<void> {
    const { log, replica } = this;
    while (log && this.#inDoubt) {
      const { entry, untilId } = this.#inDoubt;
      const found = await log.append(entry, replica.next, patienceMs);
      const own = found.entries.find(({ writer }) => writer === entry.writer);
      if (!own && !found.entries.every(isAside)) throw new Overtaken();
      if (own) this.#inDoubt = undefined;
      for (const landed of found.entries) replica.note(landed, own ? untilId : 0);
      replica.next = found.next;
      this.#anchor ??= found.next;
    }
  }

  #patienceMs(): number {
    const leaseLeftMs = this.#leasedAt === undefined ? 0 : this.#leasedAt + LEASE_MS - Date.now();
    return Math.max(leaseLeftMs, MIN_PATIENCE_MS);
  }
}

function lostLease(cause: unknown): ConversationError {
  const message =
    "This run stalled until it lost its lease, and another run took the conversation. Its tools may have run: this error's `messages` hold the work that was not saved.";
  return new ConversationError("conflict", message, { cause });
}
