import { eightAtOnce } from "./eight-at-once.js";
import { belongTogether, isFirst, LOWEST_SEQ, seqOf, writeUnits } from "./items.js";
import { readLifetime, renewed, toAttributes } from "./lifetime.js";
import {
  freshExpiry,
  isSweepDue,
  latestNextEnd,
  readSweep,
  sweepAttribute,
  type IdleLifetime,
  type Sweep,
} from "./renewal-plan.js";
import type { Item, Table } from "./table.js";
import { despiteThrottling } from "./write-rate.js";

/** What an append spends on a sweep that is behind, and the most on any. Its last item may go over. */
const MOST_UNITS = 100;
const ENTRIES_PER_QUERY = 25;
/** A read unit has four times the bytes of a write unit, at a fifth of its price. */
const READS_PER_WRITE = 20;

/** The items that an append reads before it writes. */
export interface Ends {
  first: Item;
  previous: Item;
}

/**
 * One append's share of keeping the older items. The first entry is the last to be kept for longer, so the
 * conversation reads as empty before TTL can remove any other item.
 */
export class Renewal {
  /** An item was not as it had been read: someone else has renewed it, or deleted it. */
  hasMetChange = false;

  constructor(
    private readonly table: Table,
    private readonly id: string,
    private readonly ends: Ends,
    private readonly lifetime: IdleLifetime,
  ) {}

  /** Gives the attributes of the new entry, which takes `entryUnits` to write. */
  async run(entryUnits: number): Promise<Item> {
    const { first, previous } = this.ends;
    const inProgress = readSweep(previous);
    const keptUntil = inProgress?.keptUntil ?? Math.min(expiryOf(first), expiryOf(previous));
    const isChangeover = previous.idleSeconds === undefined;
    if (!inProgress && !isChangeover && !isSweepDue(keptUntil, this.lifetime))
      return this.#attributes(keptUntil);

    const target = freshExpiry(this.lifetime);
    // The conversation can now expire, however few of its items say so yet.
    if (isChangeover) await this.#stamp(first, Math.min(keptUntil, target));
    if (keptUntil < this.lifetime.endsAt) return this.#attributes(await this.#renewAll(target));

    const sweep = inProgress ?? {
      target,
      keptUntil: Math.min(keptUntil, target),
      next: LOWEST_SEQ,
      last: seqOf(previous),
      credit: 0,
      isChangeover,
    };
    const isBehind = sweep.isChangeover || sweep.keptUntil < latestNextEnd(this.lifetime);
    const credit = isBehind ? MOST_UNITS : sweep.credit + entryUnits;
    return this.#attributes(sweep.target, await this.#advance({ ...sweep, credit }));
  }

  /** Gives `undefined` once the sweep is complete. */
  async #advance(sweep: Sweep): Promise<Sweep | undefined> {
    const allowance = Math.min(sweep.credit, MOST_UNITS);
    const due: Item[] = [];
    let { next } = sweep;
    let spent = 0;
    while (spent < allowance && Number(next) <= sweep.last) {
      // Parts are large, so none is read ahead.
      const limit = Number(next) < 0 ? 1 : Math.min(Math.ceil(allowance - spent), ENTRIES_PER_QUERY);
      const items = await this.table.query(this.id, { from: next, to: sweep.last, limit });
      if (items.length === 0) next = `${sweep.last + 1}`;
      for (const item of items) {
        if (spent >= allowance) break;
        const isDue = this.#isOwnLaterItem(item) && needsStamp(item, sweep.target, sweep.target);
        if (isDue) due.push(item);
        // An item that is only read counts too, or there would be no bound on reads.
        spent += isDue ? writeUnits(item) : Math.ceil(writeUnits(item) / READS_PER_WRITE);
        next = seqAfter(item);
      }
    }
    await this.#stampEach(due, sweep.target);
    if (Number(next) <= sweep.last) return { ...sweep, next, credit: sweep.credit - spent };
    await this.#stamp(this.ends.first, sweep.target);
    return undefined;
  }

  /**
   * The margin is used up, and there may be no later append to finish a sweep. It passes over what an attempt that ran
   * out of time has renewed. Gives the time until which every item is now kept.
   */
  async #renewAll(target: number): Promise<number> {
    const { first, previous } = this.ends;
    const enough = latestNextEnd(this.lifetime);
    let keptUntil = target;
    for await (const page of this.table.pages(this.id, { from: LOWEST_SEQ, to: seqOf(previous) })) {
      const due: Item[] = [];
      for (const item of page.filter((item) => this.#isOwnLaterItem(item))) {
        if (needsStamp(item, enough, target)) due.push(item);
        else keptUntil = Math.min(keptUntil, expiryOf(item));
      }
      await this.#stampEach(due, target);
    }
    await this.#stamp(first, keptUntil);
    return keptUntil;
  }

  /** The newest entry goes last. If this append dies, the next one takes that entry's state for that of all. */
  async #stampEach(items: Item[], expiresAt: number): Promise<void> {
    const isNewest = (item: Item) => seqOf(item) === seqOf(this.ends.previous);
    for (const batch of [items.filter((item) => !isNewest(item)), items.filter(isNewest)]) {
      await eightAtOnce(batch, (item) => this.#stamp(item, expiresAt));
    }
  }

  /** The put revives no deleted item, and does not undo a later renewal. */
  async #stamp(item: Item, expiresAt: number): Promise<void> {
    const condition = {
      ConditionExpression:
        "firstWriteId = :first AND (attribute_not_exists(idleSeconds) OR expiresAt < :expiresAt)",
      ExpressionAttributeValues: { ":first": item.firstWriteId, ":expiresAt": { N: `${expiresAt}` } } as Item,
    };
    const stamped = renewed(item, { ...this.lifetime, expiresAt });
    if (!(await despiteThrottling(() => this.table.put(stamped, condition)))) this.hasMetChange = true;
  }

  #isOwnLaterItem(item: Item): boolean {
    return belongTogether(item, this.ends.first) && !isFirst(item);
  }

  #attributes(expiresAt: number, sweep?: Sweep): Item {
    return { ...toAttributes({ ...this.lifetime, expiresAt }), ...sweepAttribute(sweep) };
  }
}

function expiryOf(item: Item): number {
  return readLifetime(item).expiresAt ?? Infinity;
}

/** An item from before `idleSeconds` may also be kept for too long. */
function needsStamp(item: Item, earliest: number, target: number): boolean {
  return expiryOf(item) < earliest || (item.idleSeconds === undefined && expiryOf(item) > target);
}

function seqAfter({ seq }: Item): string {
  return `${BigInt(seq?.N ?? 0) + 1n}`;
}
