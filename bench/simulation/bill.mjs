/** The price of a token, as a multiple of an uncached input token's. */
export const PRICES = { uncached: 1, written: 1.25, read: 0.1, summary: 5 };

/** Sums the input that the local endpoint reported for these requests. A refused one costs nothing. */
export function billOf(requests) {
  const usages = requests.flatMap(({ usage }) => usage ?? []);
  const sum = (field) => usages.reduce((total, usage) => total + usage[field], 0);
  const uncached = sum("inputTokens");
  const written = sum("cacheWriteInputTokens");
  const read = sum("cacheReadInputTokens");
  const billed = uncached * PRICES.uncached + written * PRICES.written + read * PRICES.read;
  return { modelCalls: usages.length, uncached, written, read, billed };
}
