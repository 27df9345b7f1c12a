import type { ToolResultBlock } from "@aws-sdk/client-bedrock-runtime";
import type { Part } from "../history/parts.js";
import { ConversationError } from "../support/errors/conversation-error.js";
import type { Change } from "./changes.js";
import type { LogFollower } from "./follower.js";
import { Journal, type NamedIds } from "./journal.js";
import { Overtaken, type Log } from "./log.js";
import { LEASE_MS, Replica } from "./replica.js";
import { depthOf, recall, recallResult } from "./snapshots/recall.js";
import { Writer } from "./writer.js";

const RENEW_AFTER_MS = 20_000;
const SOON_MS = 100;
const LOOK_AFTER_MS = 1000;
/** How long a save is tried when there is no lease to say so. */
const MIN_PATIENCE_MS = 3000;

/** A lease that cannot be given up runs out by itself, but keeps other runs out until then. */
const RELEASE_PATIENCE_MS = 1000;

export interface JournalOptions {
  /** No lease lasts past this time, in epoch milliseconds. */
  savedBy?: number;
  /** Told when a save has failed for good, after which the run must not act. */
  onFailure?: (error: unknown) => void;
  /** Told when someone asks the run to stop. */
  onStop?: () => void;
  /** The question that the run is for, if it is not the newest one. */
  promptId?: string | undefined;
  /** The run starts from what it has read, so the first save fails if anyone has written since. */
  follower?: LogFollower | undefined;
  /** The question that the run may go back to. */
  goesBackTo?: string | undefined;
}

/** A journal in a store. Its first save takes the lease, each later one renews it, and `close` gives it up. */
export class StoredJournal extends Journal {
  override readonly isStored = true;
  #writer: Writer;
  #leasedAt: number | undefined;
  #renewal: NodeJS.Timeout | undefined;
  #isSavingSoon = false;
  #nextLook: NodeJS.Timeout | undefined;
  #saving: Promise<unknown> = Promise.resolve();
  #failure: ConversationError | undefined;

  constructor(
    private readonly log: Log,
    private readonly options: JournalOptions = {},
  ) {
    super();
    this.#writer = new Writer(log, new Replica());
  }

  override async load(): Promise<void> {
    const { log } = this;
    const { follower, goesBackTo } = this.options;
    const seen = follower?.replica?.standing === "level" ? follower.replica : undefined;
    log.ignoresRanges = follower?.log.ignoresRanges ?? false;
    let replica = seen && !seen.isOutdated ? seen : await Replica.of(log);
    const depth = goesBackTo === undefined ? undefined : depthOf(goesBackTo, replica.conversation);
    if (depth !== undefined) replica = await Replica.of(log, depth);
    if (seen && seen.next.after !== replica.next.after) throw new Overtaken();

    if (follower && follower.replica?.standing !== "written to") follower.replica = replica;
    replica.standing = "written to";
    this.#writer = new Writer(log, replica, ({ type }) => {
      // Before this run has the lease, it was meant for an earlier one.
      if (type === "stop" && this.#leasedAt !== undefined) this.options.onStop?.();
    });
    this.conversation = replica.conversation;
    this.isBusy = replica.isLeased;
    const { history } = this.conversation;
    // That run died first, and its question is stopped all the same.
    if (replica.isStopOwed && !this.isBusy && history.hasUnansweredQuestion)
      this.record({ type: "stopped", text: history.question?.draft, by: "request" });
  }

  override record(change: Change): void {
    super.record(change);
    this.#writer.unsaved.push(change);
  }

  protected override recall(ids: NamedIds): Promise<Part[]> {
    return recall(this.log, this.#writer.replica, ids);
  }

  override async resultOf(toolUseId: string): Promise<ToolResultBlock | undefined> {
    return (await super.resultOf(toolUseId)) ?? recallResult(this.log, this.#writer.replica, toolUseId);
  }

  override async save(): Promise<void> {
    await this.#inTurn(() => this.#saveIf(this.#writer.unsaved.length > 0));
  }

  override saveSoon(): void {
    // Work that keeps coming must not put its own save off.
    if (!this.#isSavingSoon) this.#saveAfter(SOON_MS);
  }

  override async hold(): Promise<void> {
    await this.#inTurn(() => this.#saveIf(false));
  }

  override async close(goesOn?: () => boolean): Promise<boolean> {
    const writer = this.#writer;
    let isOpen = false;
    try {
      await this.#inTurn(() => this.#release(() => (isOpen = goesOn?.() ?? false)));
    } finally {
      if (isOpen) this.#saveAfter(SOON_MS);
      else writer.replica.standing = writer.isInDoubt || writer.unsaved.length > 0 ? "astray" : "level";
    }
    return !isOpen;
  }

  async #release(isCalledOff: () => boolean): Promise<void> {
    const writer = this.#writer;
    this.#cancelRenewal();
    clearTimeout(this.#nextLook);
    this.#nextLook = undefined;
    // How a run stopped is saved with the release, and is not worth an error or a long wait.
    const hasWork = writer.unconfirmed.some(({ type }) => type !== "stopped" && type !== "draft");
    if (!hasWork && this.#leasedAt === undefined && !writer.isInDoubt) return;
    if (hasWork && this.#failure && this.#failure.code !== "unavailable") throw this.#failure;
    const releaseMs = this.#leasedAt === undefined ? RELEASE_PATIENCE_MS / 2 : RELEASE_PATIENCE_MS;
    const patienceMs = hasWork && !this.#failure ? this.#patienceMs() : releaseMs;
    await this.#append({ patienceMs, keepsLease: false, isCalledOff }).catch((error: unknown) => {
      if (hasWork) throw error;
    });
    // It is only a shortcut, so the run is the same without it.
    if (!this.#failure && this.#leasedAt === undefined) await writer.leaveShortcut().catch(() => {});
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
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
    this.#saveAfter(this.#writer.unsaved.length > 0 ? SOON_MS : RENEW_AFTER_MS);
    this.#lookLater();
  }

  /** A save finds what others have left. A run that waits must look for it, if that is a small read. */
  #lookLater(): void {
    clearTimeout(this.#nextLook);
    if (this.log.ignoresRanges) return;
    const look = async () => {
      await this.#writer.look().catch(() => {});
      if (this.#nextLook === timer) this.#lookLater();
    };
    const timer = setTimeout(() => void look(), LOOK_AFTER_MS).unref();
    this.#nextLook = timer;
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

  async #append({
    patienceMs,
    keepsLease,
    isCalledOff,
  }: {
    patienceMs: number;
    keepsLease: boolean;
    isCalledOff?: () => boolean;
  }): Promise<void> {
    try {
      const now = Date.now();
      const leaseUntil = keepsLease ? Math.min(now + LEASE_MS, this.options.savedBy ?? Infinity) : undefined;
      const { promptId } = this.options;
      const leasedFor =
        keepsLease && promptId !== this.conversation.history.question?.promptId ? promptId : undefined;
      if (await this.#writer.append({ leaseUntil, leasedFor }, patienceMs, isCalledOff))
        this.#leasedAt = keepsLease ? now : undefined;
    } catch (error) {
      const hasStalled = error instanceof Overtaken && this.#leasedAt !== undefined;
      this.#failure = hasStalled ? lostLease(error) : (error as ConversationError);
      this.options.onFailure?.(this.#failure);
      throw this.#failure;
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
