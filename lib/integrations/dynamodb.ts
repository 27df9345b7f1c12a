import { randomInt } from "node:crypto";
import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { ConversationError, type DeletableStore, type StoreEntry } from "../index.js";
import { schedule } from "../support/schedule.js";
import {
  hasPassed,
  LIFETIME_ATTRIBUTES,
  needsRenewal,
  nextLifetime,
  readLifetime,
  renewed,
  toAttributes,
  type Lifetime,
} from "./dynamodb/lifetime.js";
import { openTable, type Condition, type Item } from "./dynamodb/table.js";

export interface DynamoStoreOptions {
  client: DynamoDBClient;
  /** Its keys are `id` (string, partition) and `seq` (number, sort). */
  tableName: string;
  /**
   * A conversation expires whole, this long after its latest entry.
   * Turn on the table's TTL for the attribute `expiresAt` to have the items removed.
   */
  idleSeconds?: number;
  /** A conversation expires whole, this long after its first entry, even while it is in use. */
  ttlSeconds?: number;
}

/** An entry's place in the table. */
interface Place {
  /** What the entry shares with its parts: the write that began the conversation, and when it ends. */
  shared: Item;
  /** A place is free if it is empty, or holds what an expired or deleted conversation left behind. */
  whereFree: Condition;
}

/** An item holds 400 KB, its keys and names included. */
const PART_BYTES = 380_000;
const PART_DIGITS = 5;
const LOWEST_SEQ = "-1e37";
const HIGHEST_SEQ = "1e37";
const HEADER = ["seq", "writeId", "firstWriteId", ...LIFETIME_ATTRIBUTES].join(", ");

/**
 * Conversations in DynamoDB. An entry is one item, which a conditional put commits. A larger entry first
 * writes its parts under negative `seq`s of its own, so a write that dies halfway is never seen.
 */
export function dynamoStore({
  client,
  tableName,
  ttlSeconds,
  idleSeconds,
}: DynamoStoreOptions): DeletableStore {
  const limits = { ttlSeconds, idleSeconds };
  for (const [name, seconds] of Object.entries(limits)) {
    if (seconds === undefined || (Number.isFinite(seconds) && seconds > 0)) continue;
    throw new RangeError(`${name} must be a number above 0.`);
  }
  const table = openTable(client, tableName);
  const headerOf = async (id: string, seq: number) => (await table.query(id, `${seq}`, `${seq}`, HEADER))[0];

  async function readEntry(id: string, { seq, entry, writeId, parts }: Item): Promise<StoreEntry> {
    if (entry?.S !== undefined) return JSON.parse(entry.S) as StoreEntry;
    const count = Number(parts?.N);
    const items =
      count > 0 ? await table.query(id, partSeq(writeId?.S, count - 1), partSeq(writeId?.S, 0)) : [];
    if (items.length !== count) throw new Error(`Entry ${seq?.N} of the conversation is incomplete`);
    return JSON.parse(
      Buffer.concat(items.reverse().map(({ part }) => part?.B as Uint8Array)).toString(),
    ) as StoreEntry;
  }

  async function firstPlace(id: string, writeId: string): Promise<Place> {
    const headers = await table.query(id, "0", HIGHEST_SEQ, HEADER);
    const ended = liveEntries(headers).length === 0 ? headers[0]?.firstWriteId : undefined;
    return {
      shared: { firstWriteId: { S: writeId }, ...toAttributes(nextLifetime(limits)) },
      whereFree: {
        ConditionExpression: "attribute_not_exists(id) OR firstWriteId = :ended",
        ExpressionAttributeValues: { ":ended": ended ?? { NULL: true } },
      },
    };
  }

  async function laterPlace(id: string, seq: number): Promise<Place> {
    const header = await headerOf(id, seq - 1);
    if (!header?.firstWriteId) throw gone();
    const { firstWriteId } = header;
    const previous = readLifetime(header);
    if (hasPassed(previous.limitAt))
      throw conflict("The conversation has reached its `ttlSeconds`, and has expired.");
    if (hasPassed(previous.endsAt))
      throw conflict("The conversation was not used for `idleSeconds`, and has expired.");

    const lifetime = nextLifetime(limits, previous);
    if (needsRenewal(previous, lifetime)) await renew(id, header, lifetime);
    return {
      shared: { firstWriteId, ...toAttributes(lifetime) },
      whereFree: {
        ConditionExpression: "attribute_not_exists(id) OR firstWriteId <> :first",
        ExpressionAttributeValues: { ":first": firstWriteId },
      },
    };
  }

  /** Stamps every item of the conversation that `header` is from with a new `expiresAt`. */
  async function renew(id: string, header: Item, lifetime: Lifetime): Promise<void> {
    const items = (await table.query(id, LOWEST_SEQ, HIGHEST_SEQ)).filter((item) =>
      belongTogether(item, header),
    );
    // The put revives no deleted item, and does not undo a later renewal.
    const condition = {
      ConditionExpression:
        "firstWriteId = :first AND (attribute_not_exists(idleSeconds) OR expiresAt < :expiresAt)",
      ExpressionAttributeValues: {
        ":first": header.firstWriteId,
        ":expiresAt": { N: `${lifetime.expiresAt}` },
      } as Item,
    };
    // A renewal may die halfway. The first entry goes first, so that a conversation which had no end expires
    // whole. The newest goes last, since the next append takes its stamp for that of all.
    const older = items.slice(0, -1);
    for (const batch of [older.filter(isFirst), older.filter((item) => !isFirst(item)), items.slice(-1)]) {
      await eightAtOnce(batch, (item) => table.put(renewed(item, lifetime), condition));
    }
    if (!belongTogether(await headerOf(id, 0), header)) throw gone();
  }

  function gone(): ConversationError {
    const limit = ttlSeconds ? "has reached its `ttlSeconds`" : "has expired";
    return conflict(`The conversation was deleted, or ${limit}.`);
  }

  return {
    async load(id) {
      const items = liveEntries(await table.query(id, "0", HIGHEST_SEQ));
      const gap = items.findIndex(({ seq }, index) => seq?.N !== `${index}`);
      if (gap >= 0) throw new Error(`Entry ${gap} of the conversation is missing`);
      return eightAtOnce(items, (item) => readEntry(id, item));
    },

    async append(id, seq, entry) {
      const writeId = [0, 0].map(() => randomInt(1e11, 1e12)).join("");
      const { shared, whereFree } = seq === 0 ? await firstPlace(id, writeId) : await laterPlace(id, seq);
      const text = JSON.stringify(entry);
      const parts = split(text).map((bytes, index) => ({
        ...shared,
        id: { S: id },
        seq: { N: partSeq(writeId, index) },
        part: { B: bytes },
      }));
      const body: Item = parts.length > 0 ? { parts: { N: `${parts.length}` } } : { entry: { S: text } };
      const item = { ...shared, ...body, id: { S: id }, seq: { N: `${seq}` }, writeId: { S: writeId } };

      await eightAtOnce(parts, (part) => table.put(part));
      if (await table.put(item, whereFree)) return;
      // The SDK retries a put whose answer it lost, and the retry then meets this very write.
      if ((await headerOf(id, seq))?.writeId?.S === writeId) return;
      await eightAtOnce(parts, (part) => table.remove(part)).catch(() => {});
      throw conflict(`Entry ${seq} of the conversation is taken.`);
    },

    async delete(id) {
      const items = await table.query(id, LOWEST_SEQ, HIGHEST_SEQ, "id, seq, firstWriteId");
      // The first entry goes first, so that the conversation is gone at once, however far the rest gets.
      for (const batch of [items.filter(isFirst), items.filter((item) => !isFirst(item))]) {
        await eightAtOnce(batch, (item) => table.remove(item));
      }
    },
  };
}

/** TTL and `delete` remove items one by one. What is left of a conversation that has ended does not count. */
function liveEntries(items: Item[]): Item[] {
  const [first] = items;
  if (!first || !isFirst(first) || hasPassed(readLifetime(first).expiresAt)) return [];
  const own = items.filter((item) => belongTogether(item, first));
  return hasPassed(readLifetime(own.at(-1) ?? first).endsAt) ? [] : own;
}

function isFirst({ seq }: Item): boolean {
  return seq?.N === "0";
}

function belongTogether(one: Item | undefined, other: Item): boolean {
  return one?.firstWriteId?.S === other.firstWriteId?.S;
}

function conflict(message: string): ConversationError {
  return new ConversationError("conflict", message);
}

function partSeq(writeId: string | undefined, index: number): string {
  return `-${writeId}${`${index}`.padStart(PART_DIGITS, "0")}`;
}

/** No parts, if the text fits one item. */
function split(text: string): Uint8Array[] {
  const bytes = Buffer.from(text);
  const count = bytes.length > PART_BYTES ? Math.ceil(bytes.length / PART_BYTES) : 0;
  return Array.from({ length: count }, (_, index) =>
    bytes.subarray(index * PART_BYTES, (index + 1) * PART_BYTES),
  );
}

async function eightAtOnce<Job, Result>(jobs: Job[], run: (job: Job) => Promise<Result>): Promise<Result[]> {
  const outcomes = await schedule(jobs, { concurrency: 8, alone: () => false }, (job) =>
    Promise.allSettled([run(job)]),
  );
  return outcomes.map(([outcome]) => {
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  });
}
