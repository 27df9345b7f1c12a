import { ConversationError } from "../support/errors/conversation-error.js";
import type { Omission } from "../view/omissions.js";
import { Conversation, type Change } from "./changes.js";
import type { Entry } from "./entries.js";
import { Overtaken, type Log } from "./log.js";

const LEASE_MS = 60_000;
const RENEW_AFTER_MS = 20_000;
/** A lease from a clock that is further ahead is ignored, since a writer that died would keep others out for that long. */
const MAX_CLOCK_LEAD_MS = 240_000;
const SOON_MS = 100;
/** How long a save is tried when there is no lease to say so. */
const MIN_PATIENCE_MS = 3000;

/** A lease that cannot be given up runs out by itself, but keeps other runs out until then. */
const RELEASE_PATIENCE_MS = 1000;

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
  readonly conversation = new Conversation();
  #unsaved: Change[] = [];
  /** An entry whose append failed. It may yet have landed, so it goes first and unchanged. */
  #inDoubt: Entry | undefined;
  #othersLeaseUntil = 0;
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

  /** Whether another run held the lease when this one loaded, and may still. */
  get isBusy(): boolean {
    return this.#othersLeaseUntil > Date.now();
  }

  async load(): Promise<void> {
    const entries = (await this.log?.read()) ?? [];
    for (const change of entries.flatMap(({ changes }) => changes)) this.conversation.apply(change);
    const { leaseUntil = 0, version } = entries.at(-1) ?? {};
    // A version 1 claim lasted as long as its tools might.
    const isCredible = version === 1 || leaseUntil < Date.now() + LEASE_MS + MAX_CLOCK_LEAD_MS;
    this.#othersLeaseUntil = isCredible ? leaseUntil : 0;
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

  /** Saves what is left, and gives up the lease. */
  async close(): Promise<void> {
    await this.#inTurn(async () => {
      this.#cancelRenewal();
      // How a run stopped is saved with the release, and is not worth an error or a long wait.
      const hasWork = [...this.#unsaved, ...(this.#inDoubt?.changes ?? [])].some(
        ({ type }) => type !== "stopped",
      );
      if (!hasWork && this.#leasedAt === undefined && !this.#inDoubt) return;
      if (hasWork && this.#failure && this.#failure.code !== "unavailable") throw this.#failure;
      const releaseMs = this.#leasedAt === undefined ? RELEASE_PATIENCE_MS / 2 : RELEASE_PATIENCE_MS;
      const patienceMs = hasWork && !this.#failure ? this.#patienceMs() : releaseMs;
      await this.#append({ patienceMs, keepsLease: false }).catch((error: unknown) => {
        if (hasWork) throw error;
      });
    });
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
      if (this.#inDoubt) await this.log?.append(this.#inDoubt, patienceMs);
      const now = Date.now();
      const leaseUntil = keepsLease ? Math.min(now + LEASE_MS, this.options.savedBy ?? Infinity) : undefined;
      this.#inDoubt = { writer: crypto.randomUUID(), changes: this.#unsaved.splice(0), leaseUntil };
      await this.log?.append(this.#inDoubt, patienceMs);
      this.#inDoubt = undefined;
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
