import { once } from "node:events";
import {
  CreateTableCommand,
  DeleteItemCommand,
  DynamoDBClient,
  paginateScan,
  PutItemCommand,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";
import { dynamoStore } from "converse-tools/dynamodb";
import dynalite from "dynalite";
import itemsV1 from "../fixtures/dynamodb-v1.json";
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
  async function items() {
    const all = [];
    for await (const { Items } of paginateScan({ client }, { TableName: tableName })) all.push(...Items);
    return all;
  }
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

export const entry = (n) => ({ version: 1, n });

/** A table with a clock of its own. As time passes, expired items are removed, as TTL does at its quickest. */
export async function startTable() {
  const { client, tableName, items } = await startDynamo();
  let now = Date.now();
  const clock = jest.spyOn(Date, "now").mockImplementation(() => now);
  afterTest(() => clock.mockRestore());

  async function pass(seconds, isSwept = () => true) {
    now += seconds * 1000;
    const expired = (await items()).filter(({ expiresAt }) => Number(expiresAt?.N) <= now / 1000);
    for (const { id, seq } of expired.filter(isSwept)) {
      await client.send(new DeleteItemCommand({ TableName: tableName, Key: { id, seq } }));
    }
  }
  function before(command, act) {
    client.middlewareStack.add((next, { commandName }) => async (args) => {
      if (commandName === command) await act(args.input);
      return next(args);
    });
  }
  const put = (Item) => client.send(new PutItemCommand({ TableName: tableName, Item }));
  async function putVersion1(ttlSeconds) {
    for (const { part, ...Item } of structuredClone(itemsV1)) {
      delete Item.expiresAt;
      if (part) Item.part = { B: Buffer.from(part.B) };
      if (ttlSeconds) Item.expiresAt = { N: `${Math.ceil(now / 1000 + ttlSeconds)}` };
      await put(Item);
    }
    return [entry(0), entry(1)];
  }
  /** Appends an entry each second, and gives all that the conversation should then hold. */
  async function chat(store, seconds, earlier = []) {
    const entries = [...earlier];
    for (let second = 0; second < seconds; second++) {
      await pass(1);
      await store.append("c", entries.length, entry(entries.length));
      entries.push(entry(entries.length));
    }
    return entries;
  }
  const open = (limits) => dynamoStore({ client, tableName, ...limits });
  return { client, open, items, put, pass, before, putVersion1, chat, costOf: meter(client) };
}

/** Gives a function that tells what some work costs, by the table's own count. */
function meter(client) {
  let cost;
  client.middlewareStack.add((next, { commandName }) => async (args) => {
    if (!cost) return next(args);
    const answer = await next({ ...args, input: { ...args.input, ReturnConsumedCapacity: "TOTAL" } });
    // DynamoDB also charges for a query that finds nothing.
    const units = Math.max(answer.output.ConsumedCapacity.CapacityUnits, 1);
    cost.requests++;
    cost[commandName === "QueryCommand" ? "readUnits" : "writeUnits"] += units;
    return answer;
  });
  return async (work) => {
    const total = (cost = { requests: 0, readUnits: 0, writeUnits: 0 });
    await work();
    cost = undefined;
    return total;
  };
}
