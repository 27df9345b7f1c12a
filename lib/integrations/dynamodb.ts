import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { DeletableStore } from "../index.js";
import { appender } from "./dynamodb/append.js";
import { eightAtOnce } from "./dynamodb/eight-at-once.js";
import { HIGHEST_SEQ, isFirst, LOWEST_SEQ } from "./dynamodb/items.js";
import { Reader } from "./dynamodb/read.js";
import { openTable } from "./dynamodb/table.js";
import { despiteThrottling, paced } from "./dynamodb/write-rate.js";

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
  const table = paced(openTable(client, tableName));

  return {
    load: (id, range = { from: 0 }) => new Reader(table, id).entries(range),

    append: appender(table, limits),

    async delete(id) {
      const items = await table.query(id, {
        from: LOWEST_SEQ,
        to: HIGHEST_SEQ,
        attributes: "id, seq, firstWriteId",
      });
      // The first entry goes first, so that the conversation is gone at once, however far the rest gets.
      for (const batch of [items.filter(isFirst), items.filter((item) => !isFirst(item))]) {
        await eightAtOnce(batch, (item) => despiteThrottling(() => table.remove(item)));
      }
    },
  };
}
