// TTL and `delete` remove items one by one, so what is left of a conversation proves nothing. It is live while its
// first entry is there and has not expired, and its newest entry's `endsAt` has not passed.
import type { EntryRange, StoreEntry } from "../../index.js";
import { eightAtOnce } from "./eight-at-once.js";
import { belongTogether, HIGHEST_SEQ, isFirst, partSpan, seqOf } from "./items.js";
import { hasPassed, readLifetime } from "./lifetime.js";
import type { Item, Table } from "./table.js";

/** Reads what the table holds under one id. */
export class Reader {
  constructor(
    private readonly table: Table,
    private readonly id: string,
  ) {}

  async entries(range: EntryRange): Promise<StoreEntry[]> {
    const items = await this.#items(range);
    const entries = await eightAtOnce(items, (item) => this.#entry(item));
    const incomplete = items.find((_, index) => entries[index] === undefined);
    if (!incomplete) return entries as StoreEntry[];
    return this.#lost(incomplete, `Entry ${seqOf(incomplete)} of the conversation is incomplete`);
  }

  async item(seq: number): Promise<Item | undefined> {
    const [item] = await this.table.query(this.id, { from: seq, to: seq });
    return item;
  }

  /** Whether the conversation that `item` is from still has its first entry. */
  async isStillThere(item: Item): Promise<boolean> {
    const first = await this.item(0);
    return isUnexpired(first) && belongTogether(item, first);
  }

  async hasEnded(first: Item): Promise<boolean> {
    return !isUnexpired(first) || (mayEndSooner(first) && isPastItsEnd(await this.#newest(first)));
  }

  async #items({ from = 0, to = Infinity, last }: EntryRange): Promise<Item[]> {
    if (last !== undefined) return last > 0 ? this.#last(last) : [];
    if (from >= to) return [];
    const isPoll = from > 0 && to === Infinity;
    if (isPoll && !(await this.#hasEntryFrom(from))) return [];
    return this.#between(Math.max(from, 0), to);
  }

  /** One item is enough to tell, where the rest could be all that an earlier conversation left. */
  async #hasEntryFrom(from: number): Promise<boolean> {
    const [next] = await this.table.query(this.id, { from, to: HIGHEST_SEQ, limit: 1 });
    return next !== undefined && this.isStillThere(next);
  }

  async #between(from: number, to: number): Promise<Item[]> {
    const items: Item[] = [];
    for await (const page of this.table.pages(this.id, {
      from,
      to: to === Infinity ? HIGHEST_SEQ : to - 1,
    })) {
      items.push(...page);
      const hasReachedLeftovers = items[0] && !belongTogether(items.at(-1), items[0]);
      if (hasReachedLeftovers) break;
    }
    const first = await this.#firstFor(items);
    if (!first) return [];
    const own = ownedBy(first, items);
    const lastRead = own.at(-1);
    if (!lastRead) return [];

    const isFull = own.length === to - from;
    const isNewestRead = to === Infinity || (isFull && !mayEndSooner(first));
    const newest = isNewestRead ? lastRead : await this.#newest(first);
    if (isPastItsEnd(newest)) return [];

    const end = Math.min(seqOf(newest) + 1, to);
    const unread = { from: seqOf(lastRead) + 1, to: end - 1 };
    // Entries may have been appended since the range was read.
    if (unread.from < end) own.push(...ownedBy(first, await this.table.query(this.id, unread)));
    return this.#withoutGaps(own, from, end);
  }

  async #last(count: number): Promise<Item[]> {
    const items = await this.table.query(this.id, {
      from: 0,
      to: HIGHEST_SEQ,
      limit: count,
      isDescending: true,
    });
    const first = await this.#firstFor(items.reverse());
    const highest = items.at(-1);
    if (!first || !highest) return [];
    const newest = await this.#newestUpTo(highest, first);
    if (isPastItsEnd(newest)) return [];

    const to = seqOf(newest) + 1;
    const from = Math.max(to - count, 0);
    if (to - from === 1) return [newest];
    if (newest !== highest) return this.#between(from, to);
    return this.#withoutGaps(ownedBy(first, items), from, to);
  }

  /** It is read after `items`, since `delete` removes it first: if it is there now, they were all there then. */
  async #firstFor([lowest]: Item[]): Promise<Item | undefined> {
    if (!lowest) return undefined;
    const first = isFirst(lowest) ? lowest : await this.item(0);
    return isUnexpired(first) ? first : undefined;
  }

  async #newest(first: Item): Promise<Item> {
    return this.#newestUpTo((await this.#highestUpTo(HIGHEST_SEQ)) ?? first, first);
  }

  /** A longer conversation may have left thousands of items above this one's, so it searches by halves. */
  async #newestUpTo(highest: Item, first: Item): Promise<Item> {
    if (belongTogether(highest, first)) return highest;
    let newest = first;
    let [low, high] = [0, seqOf(highest)];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      const item = (await this.#highestUpTo(middle)) ?? first;
      if (belongTogether(item, first)) [newest, low] = [item, middle];
      else high = seqOf(item);
    }
    return newest;
  }

  async #highestUpTo(to: number | string): Promise<Item | undefined> {
    const [item] = await this.table.query(this.id, { from: 0, to, limit: 1, isDescending: true });
    return item;
  }

  async #withoutGaps(items: Item[], from: number, to: number): Promise<Item[]> {
    const gap = items.findIndex((item, index) => seqOf(item) !== from + index);
    const missing = from + (gap >= 0 ? gap : items.length);
    if (missing >= to || !items[0]) return items;
    return this.#lost(items[0], `Entry ${missing} of the conversation is missing`);
  }

  /** Gives `undefined` if a part is missing. */
  async #entry(item: Item): Promise<StoreEntry | undefined> {
    if (item.entry?.S !== undefined) return JSON.parse(item.entry.S) as StoreEntry;
    const count = Number(item.parts?.N);
    const parts = count > 0 ? await this.table.query(this.id, partSpan(item)) : [];
    if (parts.length !== count) return undefined;
    return JSON.parse(Buffer.concat(parts.map(({ part }) => part?.B as Uint8Array)).toString()) as StoreEntry;
  }

  /** Something is missing, which is no damage if the conversation was deleted during the read. */
  async #lost(item: Item, damage: string): Promise<never[]> {
    if (await this.isStillThere(item)) throw new Error(damage);
    return [];
  }
}

function ownedBy(first: Item, items: Item[]): Item[] {
  return items.filter((item) => belongTogether(item, first));
}

function isUnexpired(first: Item | undefined): first is Item {
  return first !== undefined && !hasPassed(readLifetime(first).expiresAt);
}

/** Without `idleSeconds`, every entry has the same end. */
function mayEndSooner(first: Item): boolean {
  return first.idleSeconds !== undefined;
}

function isPastItsEnd(newest: Item): boolean {
  return hasPassed(readLifetime(newest).endsAt);
}
