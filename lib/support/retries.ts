import type { Pacer } from "./pacer.js";

export interface RetryPolicy {
  /** Per model call. By default, throttling is ridden out for 70 to 110 seconds, and other failures get 6 attempts. */
  maxAttempts: number;
  /**
   * The first wait is about this long, five times that for throttling, and each later one doubles. It also scales how
   * long throttling is ridden out. Default 100.
   */
  baseDelayMs: number;
}

export interface RetrySettings extends Partial<RetryPolicy> {
  /** Someone else can take over, so it gets this many attempts at most, and never stands in line. */
  attemptsBeforeFallback?: number | undefined;
  /** In epoch milliseconds. */
  endsAt?: number;
  /** Its share of the quota. Default 1. */
  weight?: number;
}

/** The fields that the SDK and Node put on errors. */
export interface SdkError {
  name?: string;
  message?: string;
  code?: unknown;
  cause?: unknown;
  $metadata?: {
    httpStatusCode?: number;
    requestId?: string;
    attempts?: number;
    clockSkewCorrected?: boolean;
    credentialsInvalidated?: boolean;
  };
  $response?: { headers?: Record<string, string> };
}

/** For a middleware that takes the place of the SDK's. A client would otherwise retry each of our attempts. */
export const IN_PLACE_OF_RETRIES = {
  name: "retryMiddleware",
  step: "finalizeRequest",
  priority: "high",
  override: true,
} as const;

const DEFAULT_ATTEMPTS = 6;
const DEFAULT_BASE_DELAY_MS = 100;
const LONGEST_DELAY_MS = 20_000;

// These times are multiples of `baseDelayMs`.
const FIRST_THROTTLED_DELAY = 5;
const LONGEST_PATIENT_DELAY = 100;
/** Quotas are by the minute. The range spreads the last requests of a crowd. */
const PATIENCE = { least: 700, most: 1080 };
/** With `maxAttempts`, which sets no time, for each attempt. */
const LONGEST_TIME_IN_LINE = 200;
/** A request leaves the line this long before the deadline, so that it is still tried. */
const DEADLINE_MARGIN = 20;

/** Bedrock says "Too many tokens per day, please wait before trying again", under the same name as any throttling. */
export function isDailyQuota(error: unknown): boolean {
  const { message } = Object(error) as { message?: unknown };
  return typeof message === "string" && /\b(tokens|requests) per day\b/i.test(message);
}

/** When one request is sent and sent again, and when it is given up. */
export class Retries {
  readonly #since = Date.now();
  readonly #baseDelayMs: number;
  readonly #maxAttempts: number | undefined;
  #failures = { throttled: 0, other: 0 };
  #notBefore = this.#since;
  #restsUntil = this.#since;
  #sentAt = this.#since;
  /** From the first throttling on: until when it is ridden out, and the pacer's count before it. */
  #patience: { endsAt: number; throttlesBefore: number } | undefined;

  constructor(
    private readonly pacer: Pacer,
    private readonly settings: RetrySettings,
  ) {
    const { baseDelayMs = DEFAULT_BASE_DELAY_MS, maxAttempts, attemptsBeforeFallback } = settings;
    this.#baseDelayMs = baseDelayMs;
    this.#maxAttempts = attemptsBeforeFallback
      ? Math.min(attemptsBeforeFallback, maxAttempts ?? Infinity)
      : maxAttempts;
  }

  /** Resolves when the next attempt is due, and rejects if the signal aborts. */
  async turn(signal: AbortSignal): Promise<void> {
    const now = Date.now();
    if (this.pacer.isOpen && this.#restsUntil <= now) this.#sentAt = now;
    else {
      const turn = {
        since: this.#since,
        notBefore: this.#notBefore,
        restsUntil: this.#restsUntil,
        notAfter: this.#leavesLineAt(),
        wasThrottled: this.#failures.throttled > 0,
        baseDelayMs: this.#baseDelayMs,
        weight: this.settings.weight ?? 1,
      };
      this.#sentAt = await this.pacer.wait(turn, signal);
    }
    signal.throwIfAborted();
  }

  /** Notes a failure that may pass. Gives the back-off before the next attempt, or `undefined` if there is none. */
  afterFailure(error: unknown, kind: "throttled" | "other"): number | undefined {
    const now = Date.now();
    // A client of the caller's may have made several attempts of its own.
    this.#failures[kind] += (Object(error) as SdkError).$metadata?.attempts ?? 1;
    if (kind === "throttled") this.#noteThrottle(now);
    if (this.#isSpent(kind, now)) return undefined;

    const delayMs = Math.round(askedWaitMs(error) + this.#backoffMs(kind, now));
    this.#restsUntil = now + delayMs;
    // Attempts that are counted must not be spent early.
    const mayWake = kind === "throttled" && this.#maxAttempts === undefined;
    this.#notBefore = mayWake ? now + askedWaitMs(error) : this.#restsUntil;
    return delayMs;
  }

  #noteThrottle(now: number): void {
    this.#patience ??= {
      endsAt: now + between(PATIENCE.least, PATIENCE.most) * this.#baseDelayMs,
      throttlesBefore: this.pacer.throttles,
    };
    this.pacer.noteThrottle(this.#sentAt);
  }

  #isSpent(kind: "throttled" | "other", now: number): boolean {
    const { throttled, other } = this.#failures;
    if (this.#maxAttempts !== undefined) return throttled + other >= this.#maxAttempts;
    if (kind === "other" || !this.#patience) return other >= DEFAULT_ATTEMPTS;
    // However short the time, it takes six refusals to give up. In a crowd, those of the others count too.
    const refusals = Math.max(throttled, this.pacer.throttles - this.#patience.throttlesBefore);
    return now >= this.#patience.endsAt && refusals >= DEFAULT_ATTEMPTS;
  }

  /** Jitter keeps requests that failed together from coming back together. */
  #backoffMs(kind: "throttled" | "other", now: number): number {
    const firstMs = this.#baseDelayMs * (kind === "throttled" ? FIRST_THROTTLED_DELAY : 1);
    // The power is bounded, since 0 times Infinity is no number.
    const ceilingMs = Math.min(firstMs * 2 ** Math.min(this.#failures[kind] - 1, 30), LONGEST_DELAY_MS);
    if (kind === "other" || !this.#patience || this.#maxAttempts !== undefined) return jittered(ceilingMs);
    const delayMs = jittered(Math.min(ceilingMs, LONGEST_PATIENT_DELAY * this.#baseDelayMs));
    return Math.min(delayMs, Math.max(Math.ceil(this.#patience.endsAt - now), 0));
  }

  #leavesLineAt(): number {
    const { attemptsBeforeFallback, endsAt = Infinity } = this.settings;
    if (attemptsBeforeFallback) return this.#notBefore;
    const ownLimit =
      this.#maxAttempts === undefined
        ? (this.#patience?.endsAt ?? this.#since + PATIENCE.least * this.#baseDelayMs)
        : this.#notBefore + LONGEST_TIME_IN_LINE * this.#baseDelayMs;
    return Math.min(ownLimit, endsAt - DEADLINE_MARGIN * this.#baseDelayMs);
  }
}

function between(least: number, most: number): number {
  return least + (most - least) * Math.random();
}

function jittered(ceilingMs: number): number {
  return between(ceilingMs / 4, ceilingMs);
}

/** AWS's own header is in milliseconds, and HTTP's in seconds. */
function askedWaitMs(error: unknown): number {
  const headers = (Object(error) as SdkError).$response?.headers ?? {};
  const askedMs = Number(headers["x-amz-retry-after"]) || Number(headers["retry-after"]) * 1000 || 0;
  return Math.min(Math.max(askedMs, 0), LONGEST_DELAY_MS);
}
