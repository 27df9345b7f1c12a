import { onAbort } from "./abort.js";

// These times are multiples of `retry.baseDelayMs`, which is 100 ms by default.
const FIRST_GAP = 0.25;
const WIDEST_GAP = 15;
/** A gap below this is none. */
const NARROWEST_GAP = 0.02;
/** After a retry. Requests sent together arrive in any order, so it could lose the last of a quota to a newer one. */
const ORDERING_GAP = 0.1;
/** How long a request that was never throttled stays in a line which does not move. */
const HOLD = 30;
/** After so long with no request, what was found is too old to go by. */
const MEMORY = 100;

const WIDENING = 1.4;
/** For each further throttling in a row. The longer a quota stays spent, the further the gap was off. */
const FURTHER_WIDENING = 1.09;
const PAUSE_WIDENING = 1.6;
/** The nth request in a row that gets in narrows the gap by this to the power of n: gently near a quota, then fast. */
const NARROWING = 0.993;
const LONGEST_VERDICT_MS = 2000;
const LONGEST_TIMER_MS = 60_000;

/** A request that waits to be sent. Its times are in epoch milliseconds. */
export interface Turn {
  /** When its first attempt was due. The oldest goes first. */
  since: number;
  notBefore: number;
  /** Its own back-off, which is cut short if a spent quota comes back. */
  restsUntil: number;
  /** It goes then, whether or not it is its turn. */
  notAfter: number;
  wasThrottled: boolean;
  baseDelayMs: number;
  /** Its share of the quota. The gap before it is this many times the usual one. */
  weight: number;
}

interface Waiter extends Turn {
  go: (now: number) => void;
}

/**
 * Spaces the requests that share a quota. Throttling widens the gap between them, and requests that get in narrow it.
 * A reply takes seconds, but throttling is answered at once, so a request got in if nothing was heard of it soon.
 * Hence no sender has to report back or give anything up, and none can leave the others waiting.
 */
export class Pacer {
  /** What the quota seems to allow. */
  #gap = 0;
  /** The gap while nothing gets in. It is kept apart, since a spent quota says nothing of the rate once it refills. */
  #pause = 0;
  #streak = 0;
  /** Of all senders, so far. */
  throttles = 0;
  #sentAt = 0;
  /** Whether the last request sent had been throttled before. */
  #sentRetry = false;
  #widenedAt = 0;
  #admittedAt = 0;
  /** How long throttling may take to come back. */
  #verdictMs = 0;
  /** When the requests were sent that may yet be throttled, in order. */
  #undecided: number[] = [];
  /** Oldest first. */
  #line: Waiter[] = [];
  #timer: NodeJS.Timeout | undefined;

  get isOpen(): boolean {
    return this.#gap === 0 && this.#pause === 0 && this.#line.length === 0;
  }

  /** Resolves, to the time, when the request may go or as soon as the signal aborts. */
  async wait(turn: Turn, signal: AbortSignal): Promise<number> {
    const isStale = this.#line.length === 0 && Date.now() - this.#sentAt > MEMORY * turn.baseDelayMs;
    if (isStale && !turn.wasThrottled) this.#gap = this.#pause = 0;

    let unwatch = () => {};
    const sentAt = await new Promise<number>((go) => {
      const waiter = { ...turn, go };
      this.#line.splice(this.#line.findLastIndex(({ since }) => since <= turn.since) + 1, 0, waiter);
      unwatch = onAbort(signal, () => {
        this.#release(waiter, Date.now());
        this.#advance();
      });
      this.#advance();
    });
    unwatch();
    return sentAt;
  }

  noteThrottle(sentAt: number): void {
    const now = Date.now();
    this.throttles++;
    const own = this.#undecided.indexOf(sentAt);
    if (own >= 0) this.#undecided.splice(own, 1);
    this.#verdictMs = Math.min(2 * (now - sentAt + 1), LONGEST_VERDICT_MS);
    this.#countAdmitted(now);

    // Requests that were out together tell of one excess, and not of several.
    if (sentAt < this.#widenedAt) return;
    if (this.#pause === 0) this.#pause = this.#gap = widened(this.#gap, WIDENING);
    else if (this.#pause < WIDEST_GAP) {
      this.#pause = widened(this.#pause, PAUSE_WIDENING);
      this.#gap = widened(this.#gap, FURTHER_WIDENING);
    }
    this.#streak = 0;
    this.#undecided = [];
    this.#widenedAt = now;
    this.#sentAt = Math.max(this.#sentAt, sentAt);
  }

  #countAdmitted(now: number): void {
    const admitted = this.#undecided.filter((sentAt) => now - sentAt > this.#verdictMs);
    this.#undecided.splice(0, admitted.length);
    for (const sentAt of admitted) {
      // Otherwise newer requests would use up the refill while the oldest rest.
      if (this.#pause === WIDEST_GAP) for (const waiter of this.#line) waiter.restsUntil = 0;
      this.#pause = 0;
      this.#admittedAt = sentAt;
      this.#gap *= NARROWING ** ++this.#streak;
    }
    if (this.#gap < NARROWEST_GAP) this.#gap = 0;
  }

  /** Lets go all who are due, and keeps a timer only while someone waits. */
  #advance(): void {
    clearTimeout(this.#timer);
    const now = Date.now();
    this.#countAdmitted(now);
    while (this.#line.length > 0) {
      const first = this.#line.find((waiter) => readyAt(waiter) <= now);
      const dueTimes = this.#line.map((waiter) => this.#dueAt(waiter, waiter === first, now));
      const due = this.#line.find((_, index) => dueTimes[index]! <= now);
      if (!due) {
        const verdictAt = (this.#undecided[0] ?? Infinity) + this.#verdictMs + 1;
        const nextAt = dueTimes.reduce((a, b) => Math.min(a, b), verdictAt);
        this.#timer = setTimeout(() => this.#advance(), Math.min(nextAt - now, LONGEST_TIMER_MS));
        return;
      }
      this.#sentAt = now;
      this.#sentRetry = due.wasThrottled;
      this.#undecided.push(now);
      this.#release(due, now);
    }
  }

  /** When to let a waiter go, or to look at it again. */
  #dueAt(waiter: Waiter, isFirst: boolean, now: number): number {
    const { since, notAfter, wasThrottled, baseDelayMs, weight } = waiter;
    if (readyAt(waiter) > now) return readyAt(waiter);
    const gapMs = Math.max(this.#gap, this.#pause, this.#sentRetry ? ORDERING_GAP : 0) * weight * baseDelayMs;
    const turnAt = isFirst ? this.#sentAt + gapMs : Infinity;
    // Those ahead may be requests that never get in, where this one would.
    const heldUntil = wasThrottled ? Infinity : Math.max(since, this.#admittedAt) + HOLD * baseDelayMs;
    return Math.min(turnAt, heldUntil, notAfter);
  }

  #release(waiter: Waiter, now: number): void {
    this.#line = this.#line.filter((other) => other !== waiter);
    waiter.go(now);
  }
}

function widened(gap: number, factor: number): number {
  return Math.min(Math.max(gap * factor, FIRST_GAP), WIDEST_GAP);
}

function readyAt({ notBefore, restsUntil }: Turn): number {
  return Math.max(notBefore, restsUntil);
}
