import type { Failure, SdkError } from "./failures.js";

export interface RetryPolicy {
  /** Per model call. Default 6. */
  maxAttempts: number;
  /** The first wait is about this long, five times that for throttling, and each later one doubles. Default 100. */
  baseDelayMs: number;
}

const MAX_DELAY_MS = 20_000;

/** Jitter keeps runs that failed together from coming back together. */
export function backoffMs(
  error: unknown,
  { code }: Failure,
  failures: number,
  { baseDelayMs }: RetryPolicy,
): number {
  const first = baseDelayMs * (code === "throttled" ? 5 : 1);
  const ceiling = Math.min(first * 2 ** (failures - 1), MAX_DELAY_MS);
  return Math.round(Math.min(askedWaitMs(error), MAX_DELAY_MS) + ceiling * (0.25 + 0.75 * Math.random()));
}

/** AWS's own header is in milliseconds, and HTTP's in seconds. */
function askedWaitMs(error: unknown): number {
  const headers = (Object(error) as SdkError).$response?.headers ?? {};
  return Math.max(Number(headers["x-amz-retry-after"]) || Number(headers["retry-after"]) * 1000 || 0, 0);
}
