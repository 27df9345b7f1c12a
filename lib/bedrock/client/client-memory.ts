import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../../support/converse/blocks.js";
import type { Cure } from "../../view/omissions.js";
import { fingerprint } from "../../support/json/fingerprint.js";
import { Pacer } from "../../support/pacer.js";
import type { Traits } from "../families/families.js";
import { printOf } from "../../view/blocks.js";

const MAX_ENTRIES = 1000;
const MAX_CURES_OF_A_HISTORY = 10;
const MAX_AGE_MS = 3_600_000;

/** A map that forgets its oldest entry when it is full, and any entry that was set too long ago. */
class Recent<Value> {
  readonly #entries = new Map<string, { value: Value; at: number }>();

  get isEmpty(): boolean {
    return this.#entries.size === 0;
  }

  get(key: string): Value | undefined {
    const entry = this.#entries.get(key);
    if (entry && Date.now() - entry.at < MAX_AGE_MS) return entry.value;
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
  /** By the history that they were found for. A later history that begins with it is the same conversation. */
  readonly #cures = new Recent<Cure[]>();
  /** Those histories' first blocks, which spare most conversations the hashing of the rest. */
  readonly #beginnings = new Recent<true>();
  readonly #pacers = new Recent<Pacer>();

  lessonsOn(modelId: string): Partial<Traits> | undefined {
    return this.#lessons.get(modelId);
  }

  learn(modelId: string, traits: Partial<Traits>): void {
    this.#lessons.set(modelId, { ...this.#lessons.get(modelId), ...traits });
  }

  curesFor(history: Message[]): Cure[] {
    if (this.#beginnings.isEmpty) return [];
    const prints = prefixPrintsOf(history);
    const { value: first = "" } = prints.next();
    if (!this.#beginnings.get(first)) return [];
    return [first, ...prints].flatMap((print) => {
      const cures = this.#cures.get(print);
      if (cures) this.#store(first, print, cures);
      return cures ?? [];
    });
  }

  keep(history: Message[], cure: Cure): void {
    const prints = [...prefixPrintsOf(history)];
    const [first] = prints;
    const last = prints.at(-1);
    if (first && last)
      this.#store(first, last, [...(this.#cures.get(last) ?? []), cure].slice(-MAX_CURES_OF_A_HISTORY));
  }

  pacerOf(modelId: string): Pacer {
    const pacer = this.#pacers.get(modelId) ?? new Pacer();
    this.#pacers.set(modelId, pacer);
    return pacer;
  }

  #store(first: string, print: string, cures: Cure[]): void {
    this.#beginnings.set(first, true);
    this.#cures.set(print, cures);
  }
}

const memories = new WeakMap<object, ClientMemory>();

export function memoryOf(client: object): ClientMemory {
  const memory = memories.get(client) ?? new ClientMemory();
  memories.set(client, memory);
  return memory;
}

/** One for each block, of all up to it. Blocks and not messages, since a later prompt may join the last message. */
function* prefixPrintsOf(history: Message[]): Generator<string, undefined> {
  let print = "";
  for (const block of history.flatMap(blocksOf)) {
    print = fingerprint(print + printOf(block));
    yield print;
  }
}
