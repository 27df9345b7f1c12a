import { randomInt } from "node:crypto";
import {
  DeleteItemCommand,
  PutItemCommand,
  QueryCommand,
  type AttributeValue,
  type DynamoDBClient,
  type PutItemCommandInput,
} from "@aws-sdk/client-dynamodb";
import { ConversationError } from "../messages/conversation-error.js";
import type { DeletableStore, StoreEntry } from "../stores/store.js";
import { schedule } from "../support/schedule.js";

export interface DynamoStoreOptions {
  client: DynamoDBClient;
  /** Its keys are `id` (string, partition) and `seq` (number, sort). */
  tableName: string;
  /**
   * A conversation expires whole, this long after its first entry.
   * Turn on the table's TTL for the attribute `expiresAt` to have the items removed.
   */
  ttlSeconds?: number;
}

type Item = Record<string, AttributeValue>;

/** An item holds 400 KB, its keys and names included. */
const PART_BYTES = 380_000;
const PART_DIGITS = 5;
const LOWEST_SEQ = "-1e37";
const HIGHEST_SEQ = "1e37";

/**
 * Conversations in DynamoDB. An entry is one item, which a conditional put commits. A larger entry first
 * writes its parts under negative `seq`s of its own, so a write that dies halfway is never seen.
 */
export function dynamoStore({ client, tableName, ttlSeconds }: DynamoStoreOptions): DeletableStore {
  if (ttlSeconds !== undefined && !(ttlSeconds > 0)) throw new RangeError("ttlSeconds must be above 0.");

  async function query(id: string, from: string, to: string, attributes?: string): Promise<Item[]> {
    const items: Item[] = [];
    let cursor: Item | undefined;
    do {
      const page = await client.send(
        new QueryCommand({
          TableName: tableName,
          KeyConditionExpression: "id = :id AND seq BETWEEN :from AND :to",
          ExpressionAttributeValues: { ":id": { S: id }, ":from": { N: from }, ":to": { N: to } },
          ProjectionExpression: attributes,
          ConsistentRead: true,
          ExclusiveStartKey: cursor,
        }),
      );
      items.push(...(page.Items ?? []));
      cursor = page.LastEvaluatedKey;
    } while (cursor);
    return items;
  }

  const headerOf = async (id: string, seq: number) =>
    (await query(id, `${seq}`, `${seq}`, "writeId, firstWriteId, expiresAt"))[0];
  const put = (Item: Item, condition?: Partial<PutItemCommandInput>) =>
    client.send(new PutItemCommand({ TableName: tableName, Item, ...condition }));
  /** Only while the item belongs to the same conversation: a new one may have taken over the id. */
  async function remove({ id, seq, firstWriteId }: Item): Promise<void> {
    const command = new DeleteItemCommand({
      TableName: tableName,
      Key: { id, seq } as Item,
      ConditionExpression: "firstWriteId = :first",
      ExpressionAttributeValues: { ":first": firstWriteId } as Item,
    });
    await client.send(command).catch((error: unknown) => {
      if (!isConditionFailure(error)) throw error;
    });
  }

  async function readEntry(id: string, { seq, entry, writeId, parts }: Item): Promise<StoreEntry> {
    if (entry?.S !== undefined) return JSON.parse(entry.S) as StoreEntry;
    const count = Number(parts?.N);
    const items = count > 0 ? await query(id, partSeq(writeId?.S, count - 1), partSeq(writeId?.S, 0)) : [];
    if (items.length !== count) throw new Error(`Entry ${seq?.N} of the conversation is incomplete`);
    return JSON.parse(
      Buffer.concat(items.reverse().map(({ part }) => part?.B as Uint8Array)).toString(),
    ) as StoreEntry;
  }

  /** What all items of a conversation share: the write that began it, and when it ends. */
  async function lineage(id: string, seq: number, writeId: string): Promise<Item> {
    if (seq === 0)
      return { firstWriteId: { S: writeId }, ...(ttlSeconds && { expiresAt: seconds(ttlSeconds) }) };
    const previous = await headerOf(id, seq - 1);
    if (!previous?.firstWriteId || isExpired(previous)) {
      throw new ConversationError(
        "conflict",
        `Entry ${seq} follows no entry: the conversation was deleted, or has expired.`,
      );
    }
    return {
      firstWriteId: previous.firstWriteId,
      ...(previous.expiresAt && { expiresAt: previous.expiresAt }),
    };
  }

  return {
    async load(id) {
      const items = await query(id, "0", HIGHEST_SEQ);
      const [first] = items;
      // TTL and `delete` remove items one by one. What is left of a conversation without its start does not count.
      if (first?.seq?.N !== "0" || isExpired(first)) return [];
      const own = items.filter(({ firstWriteId }) => firstWriteId?.S === first.firstWriteId?.S);
      const gap = own.findIndex(({ seq }, index) => seq?.N !== `${index}`);
      if (gap >= 0) throw new Error(`Entry ${gap} of the conversation is missing`);
      return eightAtOnce(own, (item) => readEntry(id, item));
    },

    async append(id, seq, entry) {
      const writeId = [0, 0].map(() => randomInt(1e11, 1e12)).join("");
      const shared = { id: { S: id }, ...(await lineage(id, seq, writeId)) };
      const text = JSON.stringify(entry);
      const parts = split(text).map((bytes, index) => ({
        ...shared,
        seq: { N: partSeq(writeId, index) },
        part: { B: bytes },
      }));
      const body: Item = parts.length > 0 ? { parts: { N: `${parts.length}` } } : { entry: { S: text } };
      await eightAtOnce(parts, (part) => put(part));
      try {
        await put(
          { ...shared, ...body, seq: { N: `${seq}` }, writeId: { S: writeId } },
          whereFree(seq, shared),
        );
      } catch (cause) {
        if (!isConditionFailure(cause)) throw cause;
        // The SDK retries a put whose answer it lost, and the retry then meets this very write.
        if ((await headerOf(id, seq))?.writeId?.S === writeId) return;
        await eightAtOnce(parts, remove).catch(() => {});
        throw new ConversationError("conflict", `Entry ${seq} of the conversation is taken.`, { cause });
      }
    },

    async delete(id) {
      const items = await query(id, LOWEST_SEQ, HIGHEST_SEQ, "id, seq, firstWriteId");
      const [first, rest] = [
        items.find(({ seq }) => seq?.N === "0"),
        items.filter(({ seq }) => seq?.N !== "0"),
      ];
      // The first entry goes first, so that the conversation is gone at once, however far the rest gets.
      if (first) await remove(first);
      await eightAtOnce(rest, remove);
    },
  };
}

/** A place is free if it is empty, or holds what an expired or deleted conversation left behind. */
function whereFree(seq: number, { firstWriteId }: Item): Partial<PutItemCommandInput> {
  return {
    ConditionExpression: `attribute_not_exists(id) OR ${seq === 0 ? "expiresAt <= :value" : "firstWriteId <> :value"}`,
    ExpressionAttributeValues: {
      ":value": seq === 0 ? { N: `${Date.now() / 1000}` } : (firstWriteId as AttributeValue),
    },
  };
}

function isConditionFailure(error: unknown): boolean {
  return (error as Error).name === "ConditionalCheckFailedException";
}

function seconds(fromNow: number): AttributeValue {
  return { N: `${Math.ceil(Date.now() / 1000 + fromNow)}` };
}

function isExpired({ expiresAt }: Item): boolean {
  return Number(expiresAt?.N) <= Date.now() / 1000;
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
