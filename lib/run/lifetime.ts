import { types } from "node:util";
import { Scope, untilAborted } from "../support/abort.js";
import { abortedBy, invalidRequest } from "../support/errors/conversation-error.js";
import type { ConversationOptions, Deadline } from "./options.js";
import { parentOf } from "./tally.js";

const RESERVE_MS = 2000;
/** How long a hook may take to hand back finished work once the run is cancelled. */
export const HOOK_GRACE_MS = 100;

/** When a run must end. */
export class Lifetime {
  /** In epoch milliseconds: when work stops, and when saving it must be over as well. */
  readonly endsAt: number;
  readonly savedBy: number;
  /** Aborts with the caller's signal and at the deadline. Only this cuts a running tool short. */
  readonly signal: AbortSignal;
  /** Also aborts when a stream's reader leaves, a save fails or `stopRun` asks. From then on, nothing new starts. */
  readonly stopping: AbortSignal;
  readonly #cutting: Scope;
  readonly #stopping: Scope;
  #deadlineReason: unknown;
  #cancelReason: unknown;

  constructor(
    { deadline, parent }: Pick<ConversationOptions, "deadline" | "parent">,
    cutBy: (AbortSignal | undefined)[],
    stoppedBy?: AbortSignal,
  ) {
    const own = timesOf(deadline);
    const endsAt = Math.min(own.endsAt, parentOf(parent)?.endsAt ?? Infinity);
    this.endsAt = endsAt;
    this.savedBy = Math.min(own.savedBy, endsAt + RESERVE_MS);
    this.#cutting = new Scope(parent?.signal, ...cutBy);
    this.#cutting.limit(endsAt - Date.now(), () => {
      this.#deadlineReason = new DOMException("The run's deadline was reached.", "TimeoutError");
      return this.#deadlineReason;
    });
    this.signal = this.#cutting.signal;
    this.#stopping = new Scope(this.signal, stoppedBy, parentOf(parent)?.stopping);
    this.stopping = this.#stopping.signal;
  }

  get wasStoppedByDeadline(): boolean {
    return this.stopping.aborted && this.stopping.reason === this.#deadlineReason;
  }

  get wasCancelled(): boolean {
    return this.stopping.aborted && this.stopping.reason === this.#cancelReason;
  }

  /** For `stopRun`. */
  cancel(): void {
    this.#cancelReason ??= new DOMException("The run was stopped.", "AbortError");
    this.stop(this.#cancelReason);
  }

  hasTimeFor(ms = 0): boolean {
    return Date.now() + ms <= this.endsAt;
  }

  stop(reason: unknown): void {
    this.#stopping.abort(reason);
  }

  throwIfStopping(): void {
    if (this.stopping.aborted) throw abortedBy(this.stopping.reason);
  }

  /** Waits for the caller's own code, which may ignore the signal. */
  async bounded<T>(work: T): Promise<Awaited<T>> {
    try {
      return await untilAborted(work, this.stopping, HOOK_GRACE_MS);
    } catch (error) {
      throw this.stopping.aborted && error === this.stopping.reason ? abortedBy(error) : error;
    }
  }

  release(): void {
    this.#stopping.release();
    this.#cutting.release();
  }
}

export function timesOf(deadline: Deadline | undefined): { endsAt: number; savedBy: number } {
  if (deadline === undefined) return { endsAt: Infinity, savedBy: Infinity };
  const now = Date.now();
  const leftMs = types.isDate(deadline) ? deadline.getTime() - now : deadline.getRemainingTimeInMillis?.();
  if (typeof leftMs !== "number" || Number.isNaN(leftMs)) {
    throw invalidRequest("deadline must be a valid Date, or Lambda's context.");
  }
  if (types.isDate(deadline))
    return { endsAt: now + leftMs, savedBy: now + Math.max(leftMs, 0) + RESERVE_MS };
  const reserveMs = Math.min(RESERVE_MS, leftMs / 2);
  // The last quarter of the reserve is the handler's, to answer in.
  return { endsAt: now + leftMs - reserveMs, savedBy: now + leftMs - reserveMs / 4 };
}
