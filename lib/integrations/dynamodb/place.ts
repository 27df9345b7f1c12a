import { ConversationError } from "../../index.js";
import { eightAtOnce } from "./eight-at-once.js";
import { belongTogether, partItems, seqOf, split } from "./items.js";
import { hasPassed, nextLifetime, readLifetime, toAttributes, type Limits } from "./lifetime.js";
import { Reader } from "./read.js";
import { Renewal, type Ends } from "./renew.js";
import { freshExpiry, hasIdleLimit } from "./renewal-plan.js";
import type { Condition, Item, Table } from "./table.js";
import { despiteThrottling } from "./write-rate.js";

/** An entry's place in the table. */
export interface Place {
  /** The write that began the conversation, and when it ends. */
  attributes: Item;
  /** A place is free if it is empty, or holds what an expired or deleted conversation left behind. */
  whereFree: Condition;
}

/** Finds the place of a conversation's next entry, and readies the older items for it. */
export class Places {
  readonly #reader: Reader;

  constructor(
    private readonly table: Table,
    private readonly id: string,
    private readonly limits: Limits,
  ) {
    this.#reader = new Reader(table, id);
  }

  async first(writeId: string): Promise<Place> {
    const occupant = await this.#reader.item(0);
    if (occupant && !(await this.#reader.hasEnded(occupant))) throw taken(0);
    const lifetime = nextLifetime(this.limits);
    const expiresAt = hasIdleLimit(lifetime) ? freshExpiry(lifetime) : lifetime.expiresAt;
    return {
      attributes: { firstWriteId: { S: writeId }, ...toAttributes({ ...lifetime, expiresAt }) },
      whereFree: {
        ConditionExpression: "attribute_not_exists(id) OR firstWriteId = :ended",
        ExpressionAttributeValues: { ":ended": occupant?.firstWriteId ?? { NULL: true } },
      },
    };
  }

  async later(seq: number, entryUnits: number): Promise<Place> {
    const { first, previous } = await this.#readEnds(seq);
    const ends = { first: await this.#withTextInParts(first), previous };
    const { firstWriteId } = first;
    return {
      attributes: { firstWriteId, ...(await this.#keepAlive(ends, entryUnits)) } as Item,
      whereFree: {
        ConditionExpression: "attribute_not_exists(id) OR firstWriteId <> :first",
        ExpressionAttributeValues: { ":first": firstWriteId } as Item,
      },
    };
  }

  gone(): ConversationError {
    const limit = this.limits.ttlSeconds ? "has reached its `ttlSeconds`" : "has expired";
    return conflict(`The conversation was deleted, or ${limit}.`);
  }

  async #readEnds(seq: number): Promise<Ends> {
    const [neighbours, fetchedFirst] = await Promise.all([
      this.table.query(this.id, { from: seq - 1, to: seq }),
      seq > 1 ? this.#reader.item(0) : undefined,
    ]);
    const previous = neighbours.find((item) => seqOf(item) === seq - 1);
    const first = seq > 1 ? fetchedFirst : previous;
    if (!previous || !first || !belongTogether(previous, first)) throw this.gone();

    const { limitAt, endsAt } = readLifetime(previous);
    if (hasPassed(limitAt)) throw conflict("The conversation has reached its `ttlSeconds`, and has expired.");
    if (hasPassed(endsAt))
      throw conflict("The conversation was not used for `idleSeconds`, and has expired.");
    if (hasPassed(readLifetime(first).expiresAt)) throw this.gone();
    if (neighbours.some((item) => item !== previous && belongTogether(item, first))) throw taken(seq);
    return { first, previous };
  }

  /** Earlier releases kept up to 380 KB in the first entry's item, which every turn would pay to read. */
  async #withTextInParts(first: Item): Promise<Item> {
    const { entry, ...rest } = first;
    const pieces = split(entry?.S ?? "", 0);
    if (pieces.length === 0) return first;

    const header = { ...rest, parts: { N: `${pieces.length}` } };
    const parts = partItems(header, pieces);
    // Another append may be doing the same, and may have renewed the items since.
    const whereNew = { ConditionExpression: "attribute_not_exists(id)" };
    const whereUnmoved = {
      ConditionExpression: "firstWriteId = :first AND attribute_exists(entry)",
      ExpressionAttributeValues: { ":first": first.firstWriteId } as Item,
    };
    await eightAtOnce(parts, (part) => despiteThrottling(() => this.table.put(part, whereNew)));
    const isMoved = await despiteThrottling(() => this.table.put(header, whereUnmoved));
    if (isMoved || (await this.#reader.isStillThere(first))) return header;
    await eightAtOnce(parts, (part) => this.table.remove(part));
    throw this.gone();
  }

  /** Gives the attributes that say when the conversation ends. */
  async #keepAlive(ends: Ends, entryUnits: number): Promise<Item> {
    const lifetime = nextLifetime(this.limits, readLifetime(ends.previous));
    if (!hasIdleLimit(lifetime)) return toAttributes(lifetime);
    const renewal = new Renewal(this.table, this.id, ends, lifetime);
    const attributes = await renewal.run(entryUnits);
    if (renewal.hasMetChange && !(await this.#reader.isStillThere(ends.first))) throw this.gone();
    return attributes;
  }
}

export function taken(seq: number): ConversationError {
  return conflict(`Entry ${seq} of the conversation is taken.`);
}

function conflict(message: string): ConversationError {
  return new ConversationError("conflict", message);
}
