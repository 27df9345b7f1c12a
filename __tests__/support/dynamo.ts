import { once } from "node:events";
import {
  CreateTableCommand,
  DynamoDBClient,
  ScanCommand,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";
import { dynamoStore } from "converse-tools/dynamodb";
import dynalite from "dynalite";
import { afterTest } from "./helpers.js";

/** A DynamoDB of its own on loopback, with an empty table, for one test. */
export async function startDynamo() {
  const server = dynalite({ createTableMs: 0 });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const [url, tableName] = [`http://127.0.0.1:${server.address().port}`, "conversations"];
  const client = new DynamoDBClient({ endpoint: url });
  afterTest(
    () => (client.destroy(), server.closeAllConnections(), new Promise((resolve) => server.close(resolve))),
  );
  await createTable(client, tableName, { id: "S", seq: "N" });
  const items = async () => (await client.send(new ScanCommand({ TableName: tableName }))).Items;
  return { url, client, tableName, items, store: dynamoStore({ client, tableName }) };
}

/** `keys` has the types of the partition key and any sort key, by their names. */
export async function createTable(client, TableName, keys) {
  const names = Object.keys(keys);
  await client.send(
    new CreateTableCommand({
      TableName,
      BillingMode: "PAY_PER_REQUEST",
      AttributeDefinitions: names.map((name) => ({ AttributeName: name, AttributeType: keys[name] })),
      KeySchema: names.map((name, index) => ({ AttributeName: name, KeyType: index ? "RANGE" : "HASH" })),
    }),
  );
  // Even with no delay, a table becomes active only after the answer.
  await waitUntilTableExists({ client, minDelay: 0.01, maxWaitTime: 10 }, { TableName });
}
