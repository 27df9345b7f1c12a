// A simulation of Bedrock's prompt cache for Claude Sonnet. Nothing expires within a run.
import { createHash } from "node:crypto";
import { blocksOf, tokensOf } from "./blocks.mjs";

export const PRICES = { uncached: 1, written: 1.25, read: 0.1 };
export const LOOK_BACK_BLOCKS = 20;
export const MIN_CACHED_TOKENS = 1024;
const MAX_POINTS = 4;

export class PromptCache {
  #stored = new Set();

  /** Splits a request's tokens by their price, and stores the prefix at each of its cache points. */
  charge(request) {
    const { prefixes, points } = prefixesOf(request);
    if (points.length > MAX_POINTS) throw new Error(`The request has ${points.length} cache points.`);
    const usable = points.filter((point) => prefixes[point].tokens >= MIN_CACHED_TOKENS);
    const read = Math.max(0, ...usable.map((point) => this.#longestHit(prefixes, point)));
    const cached = Math.max(0, ...usable.map((point) => prefixes[point].tokens));
    for (const point of usable) this.#stored.add(prefixes[point].hash);
    return { uncached: prefixes.at(-1).tokens - cached, written: cached - read, read };
  }

  #longestHit(prefixes, point) {
    const inReach = prefixes.slice(Math.max(0, point - LOOK_BACK_BLOCKS), point + 1);
    return inReach.findLast(({ hash }) => this.#stored.has(hash))?.tokens ?? 0;
  }
}

/** The prefix that ends at each block, and the indexes of those that a cache point follows. */
function prefixesOf(request) {
  const prefixes = [{ hash: "", tokens: 0 }];
  const points = [];
  for (const { place, block } of blocksOf(request)) {
    if (block.cachePoint) {
      points.push(prefixes.length - 1);
      continue;
    }
    const before = prefixes.at(-1);
    const hash = createHash("sha256")
      .update(JSON.stringify([before.hash, place, block]))
      .digest("hex");
    prefixes.push({ hash, tokens: before.tokens + tokensOf(block) });
  }
  return { prefixes, points };
}
