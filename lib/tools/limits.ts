import type { RunToolsOptions } from "./types.js";

/** The limits in force. A wrong one is the programmer's error, and is thrown before any tool runs. */
export function limitsOf(options: Pick<RunToolsOptions, "concurrency" | "timeoutMs" | "maxResultChars">) {
  const { concurrency = 8, timeoutMs = 300_000, maxResultChars = 100_000 } = options;
  checkLimit("concurrency", concurrency);
  checkLimit("timeoutMs", timeoutMs);
  checkLimit("maxResultChars", maxResultChars);
  return { concurrency, timeoutMs, maxResultChars };
}

function checkLimit(name: string, value: unknown): void {
  if (!(typeof value === "number" && value >= 1)) throw new RangeError(`${name} must be 1 or more.`);
}
