import assert from "node:assert/strict";
import { DynamoDB, paginateQuery, waitUntilTableExists } from "@aws-sdk/client-dynamodb";
import { dynamoStore } from "#converse-tools/dynamodb";
import { inBatches } from "./batches.mjs";
import { itemsFor } from "./dynamodb-items.mjs";
import { meterTraffic } from "./dynamodb-traffic.mjs";

const TableName = "conversations";
const ITEMS_PER_BATCH = 25;

export function open(endpoint) {
  const client = new DynamoDB({ endpoint });
  const meteredClient = new DynamoDB({ endpoint });

  async function writeAll(items, toRequest) {
    for await (const batch of inBatches(items, ITEMS_PER_BATCH)) {
      const RequestItems = { [TableName]: batch.map(toRequest) };
      const { UnprocessedItems } = await client.batchWriteItem({ RequestItems });
      assert.deepEqual(UnprocessedItems, {});
    }
  }

  async function storedItem(id, seq) {
    const { Item } = await client.getItem({ TableName, Key: { id: { S: id }, seq: { N: `${seq}` } } });
    return Item;
  }

  async function* keysFrom(id, seq) {
    const query = {
      TableName,
      KeyConditionExpression: "id = :id AND seq >= :seq",
      ExpressionAttributeValues: { ":id": { S: id }, ":seq": { N: `${seq}` } },
      ProjectionExpression: "id, seq",
    };
    for await (const { Items } of paginateQuery({ client }, query)) yield* Items;
  }

  return {
    store: dynamoStore({ client: meteredClient, tableName: TableName }),
    traffic: meterTraffic(meteredClient),

    async create() {
      await client.createTable({
        TableName,
        BillingMode: "PAY_PER_REQUEST",
        AttributeDefinitions: [
          { AttributeName: "id", AttributeType: "S" },
          { AttributeName: "seq", AttributeType: "N" },
        ],
        KeySchema: [
          { AttributeName: "id", KeyType: "HASH" },
          { AttributeName: "seq", KeyType: "RANGE" },
        ],
      });
      await waitUntilTableExists({ client, minDelay: 1, maxWaitTime: 30 }, { TableName });
    },

    copyIn(id, entries) {
      const items = itemsFor(id, entries, (seq) => storedItem(id, seq));
      return writeAll(items, (Item) => ({ PutRequest: { Item } }));
    },

    /** The parts of large entries stay, as after a write that died. Nothing reads them. */
    cutBack: (id, length) => writeAll(keysFrom(id, length), (Key) => ({ DeleteRequest: { Key } })),
  };
}
