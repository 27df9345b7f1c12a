import { randomUUID } from "node:crypto";
import { inspect, isDeepStrictEqual } from "node:util";
import type { ConversationStore, DeletableStore, EntryRange, StoreEntry } from "../../journal/store.js";
import { isRecord, mapValues, tagOf } from "../../support/values.js";

/** What a store did against a rule, as opposed to an error of its own. */
export class Breach extends Error {}

export function demand(holds: boolean, otherwise: string): asserts holds {
  if (!holds) throw new Breach(otherwise);
}

/** The store under test, with the ids that were used on it. */
export class Probe {
  readonly #ids = new Set<string>();

  constructor(private readonly store: ConversationStore & Partial<DeletableStore>) {}

  get canDelete(): boolean {
    return typeof this.store.delete === "function";
  }

  newId(): string {
    return `check-store-${randomUUID()}`;
  }

  async load(id: string, range?: EntryRange): Promise<StoreEntry[]> {
    const entries = await (range ? this.store.load(id, { ...range }) : this.store.load(id));
    if (Array.isArray(entries) && entries.every(isRecord)) return entries;
    throw new Breach(`load gave ${show(entries)}, which is not an array of objects.`);
  }

  /** Most rules ask only which entries come back, so that damage to an entry is blamed on the rule about that. */
  async writers(id: string, range?: EntryRange): Promise<unknown[]> {
    return Array.from(await this.load(id, range), ({ writer }) => writer);
  }

  /** `fields` join those that the library's own entries have. */
  async append(id: string, seq: number, writer: string, fields: object = {}): Promise<StoreEntry> {
    this.#ids.add(id);
    const entry = { version: 3, seq, writer, changes: [], ...fields };
    await this.store.append(id, seq, entry);
    return entry;
  }

  /** Starts a log of so many entries, and gives their writers. */
  async fill(id: string, count: number): Promise<string[]> {
    const writers = Array.from({ length: count }, (_, seq) => `entry ${seq}`);
    for (const [seq, writer] of writers.entries()) await this.append(id, seq, writer);
    return writers;
  }

  async delete(id: string): Promise<void> {
    await this.store.delete?.(id);
  }

  async cleanUp(): Promise<void> {
    for (const id of this.#ids) await this.delete(id).catch(() => {});
  }
}

/** The order of keys does not count, and nor do prototypes, which differ between realms under jest. */
export function isSameJson(one: unknown, other: unknown): boolean {
  return isDeepStrictEqual(plainCopy(one), plainCopy(other));
}

export function plainCopy<T>(value: T): T {
  if (Array.isArray(value)) return Array.from(value, plainCopy) as T;
  return isRecord(value) && tagOf(value) === "Object" ? (mapValues(value, plainCopy) as T) : value;
}

export function show(value: unknown): string {
  return inspect(value, { breakLength: Infinity, compact: true, maxArrayLength: 20, maxStringLength: 80 });
}
