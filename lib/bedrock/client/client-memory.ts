import { fingerprint } from "../../support/json/fingerprint.js";
import { Pacer } from "../../support/pacer.js";
import type { View } from "../../view/blocks.js";
import type { Omission } from "../../view/omissions.js";
import type { Traits } from "../families/families.js";

const MAX_ENTRIES = 1000;
const MAX_AGE_MS = 3_600_000;

/** A map that forgets its oldest entry when it is full, and any entry that was set too long ago. */
class Recent<Value> {
  readonly #entries = new Map<string, { value: Value; at: number }>();

  constructor(private readonly maxAgeMs = MAX_AGE_MS) {}

  get isEmpty(): boolean {
    return this.#entries.size === 0;
  }

  get(key: string): Value | undefined {
    const entry = this.#entries.get(key);
    if (entry && Date.now() - entry.at < this.maxAgeMs) return entry.value;
    this.#entries.delete(key);
    return undefined;
  }

  set(key: string, value: Value): void {
    this.#entries.delete(key);
    this.#entries.set(key, { value, at: Date.now() });
    const [oldest] = this.#entries.keys();
    if (oldest !== undefined && this.#entries.size > MAX_ENTRIES) this.#entries.delete(oldest);
  }
}

/** What Bedrock's answers have taught one client. Another client may be in another account or region. */
export class ClientMemory {
  readonly #lessons = new Recent<Partial<Traits>>();
  /**
   * Of conversations with no store, by their history, which holds a reply. A later history that begins with that is the same
   * conversation: another may have the same words, but has its own replies.
   */
  readonly #omissions = new Recent<readonly Omission[]>(Infinity);
  /** Those histories' first blocks, which spare most conversations the hashing of the rest. */
  readonly #beginnings = new Recent<true>(Infinity);
  readonly #pacers = new Recent<Pacer>();

  lessonsOn(modelId: string): Partial<Traits> | undefined {
    return this.#lessons.get(modelId);
  }

  learn(modelId: string, traits: Partial<Traits> | undefined): void {
    this.#lessons.set(modelId, { ...this.#lessons.get(modelId), ...traits });
  }

  omissionsFor(blocks: View): readonly Omission[] {
    if (!this.#knows(blocks)) return [];
    return (
      printsOf(blocks)
        .map((print) => this.#omissions.get(print))
        .findLast(Boolean) ?? []
    );
  }

  keep(blocks: View, omissions: readonly Omission[]): void {
    const print = omissions.length > 0 || this.#knows(blocks) ? printsOf(blocks).at(-1) : undefined;
    if (!print) return;
    this.#beginnings.set(fingerprint(blocks[0]?.block), true);
    this.#omissions.set(print, omissions);
  }

  pacerOf(modelId: string): Pacer {
    const pacer = this.#pacers.get(modelId) ?? new Pacer();
    this.#pacers.set(modelId, pacer);
    return pacer;
  }

  #knows([first]: View): boolean {
    return !this.#beginnings.isEmpty && this.#beginnings.get(fingerprint(first?.block)) === true;
  }
}

const memories = new WeakMap<object, ClientMemory>();

export function memoryOf(client: object): ClientMemory {
  const memory = memories.get(client) ?? new ClientMemory();
  memories.set(client, memory);
  return memory;
}

/** One for each block from the first reply on, of all up to it. */
function printsOf(blocks: View): string[] {
  let print = "";
  let hasReply = false;
  return blocks.flatMap(({ part, block }) => {
    print = fingerprint([print, block]);
    hasReply ||= part.kind === "reply";
    return hasReply ? print : [];
  });
}
