import { createHash } from "node:crypto";
import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { sectionsOf, type TokenCounter } from "./tokens.js";
import type { LocalRequest } from "./types.js";
import { toWireJson } from "./wire.js";

const LOOK_BACK_BLOCKS = 20;
const MINUTE_MS = 60_000;

/** The shortest prefix that a model caches, from Bedrock's user guide. The first match counts. */
const LEAST_TOKENS: [modelIds: RegExp, tokens: number][] = [
  [/claude-(haiku-4-5|opus-4-[5-7])/, 4096],
  [/claude-(opus-5|fable-5|haiku-5|sonnet-5-5)/, 512],
  [/amazon\.nova/, 1000],
];
const USUAL_LEAST_TOKENS = 1024;

/** A prefix of a request, by how many of its parts it has. */
interface Prefix {
  parts: number;
  tokens: number;
}

/** A simulation of Bedrock's prompt cache. */
export class PromptCache {
  readonly #counter: TokenCounter;
  readonly #entries = new Map<string, { lifeMs: number; usedAt: number }>();
  readonly #digests = new WeakMap<ContentBlock, string>();

  constructor(counter: TokenCounter) {
    this.#counter = counter;
  }

  /** Gives the tokens that a request reads and writes, and stores the prefix at each of its cache points. */
  charge(request: LocalRequest, model: string): { read: number; written: number } {
    const now = Date.now();
    for (const [key, { lifeMs, usedAt }] of this.#entries) {
      if (now - usedAt >= lifeMs) this.#entries.delete(key);
    }
    const least = LEAST_TOKENS.find(([modelIds]) => modelIds.test(model))?.[1] ?? USUAL_LEAST_TOKENS;
    const points = this.#pointsOf(request).filter(({ tokens }) => tokens >= least);

    let read = 0;
    for (const { inReach } of points) {
      const hit = inReach.findLast(({ key }) => this.#entries.has(key));
      const entry = hit && this.#entries.get(hit.key);
      if (!entry) continue;
      entry.usedAt = now;
      read = Math.max(read, hit.tokens);
    }
    for (const { key, lifeMs } of points) {
      if (!this.#entries.has(key)) this.#entries.set(key, { lifeMs, usedAt: now });
    }
    return { read, written: (points.at(-1)?.tokens ?? 0) - read };
  }

  /** Each cache point, with the prefixes that it can find, its own last. */
  #pointsOf(request: LocalRequest) {
    const settings = settingsOf(request);
    const parts = [request.modelId];
    const prefixes: Prefix[] = [];
    const points = [];
    let tokens = 0;
    for (const { place, blocks } of sectionsOf(request)) {
      for (const block of blocks) {
        if (block.cachePoint) {
          const inReach = withKeys(prefixes.slice(-LOOK_BACK_BLOCKS - 1), parts);
          const lifeMs = (block.cachePoint.ttl === "1h" ? 60 : 5) * MINUTE_MS;
          points.push({ key: inReach.at(-1)?.key ?? "", tokens, lifeMs, inReach });
          continue;
        }
        parts.push(place, place.startsWith("messages") ? settings : "", this.#digestOf(block));
        tokens += this.#counter.ofBlock(block);
        prefixes.push({ parts: parts.length, tokens });
      }
    }
    return points;
  }

  #digestOf(block: ContentBlock): string {
    const digest = this.#digests.get(block) ?? digestOf(block);
    this.#digests.set(block, digest);
    return digest;
  }
}

/** Hashes what the prefixes share only once. */
function withKeys(prefixes: Prefix[], parts: string[]) {
  const hash = createHash("sha256");
  let hashed = 0;
  return prefixes.map((prefix) => {
    hash.update(parts.slice(hashed, prefix.parts).join(""));
    hashed = prefix.parts;
    return { key: hash.copy().digest("base64"), tokens: prefix.tokens };
  });
}

/** A change of any of these loses the cached messages, but not the tools or `system`. */
function settingsOf({ toolConfig, additionalModelRequestFields }: LocalRequest): string {
  const fields = additionalModelRequestFields as
    { thinking?: unknown; output_config?: { effort?: unknown } } | undefined;
  return digestOf([toolConfig?.toolChoice ?? { auto: {} }, fields?.thinking, fields?.output_config?.effort]);
}

function digestOf(value: unknown): string {
  return createHash("sha256").update(toWireJson(value)).digest("base64");
}
