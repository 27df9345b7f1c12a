// What is particular to DynamoDB. The suite that runs on both stores is conversation/stores.test.ts.
import { DeleteItemCommand, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { dynamoStore } from "converse-tools/dynamodb";
import itemsV1 from "../../fixtures/dynamodb-v1.json";
import { createTable, startDynamo } from "../../support/dynamo.js";
import { afterTest } from "../../support/helpers.js";

const entry = (n) => ({ version: 1, n });
const large = { version: 1, text: "é😀".repeat(200_000) };

test("the item layout of version 1 opens", async () => {
  const { client, tableName, store } = await startDynamo();
  for (const { part, ...item } of itemsV1) {
    await client.send(
      new PutItemCommand({
        TableName: tableName,
        Item: { ...item, ...(part && { part: { B: Buffer.from(part.B) } }) },
      }),
    );
  }
  expect(await store.load("c")).toEqual([entry(0), entry(1)]);
});

test("every read is consistent, and of two large entries for one seq the winner comes back whole", async () => {
  const { client, store, items } = await startDynamo();
  const reads = [];
  client.middlewareStack.add(
    (next, { commandName }) =>
      (args) => (commandName === "QueryCommand" && reads.push(args.input.ConsistentRead), next(args)),
  );
  const rivals = [large, { ...large, rival: true }];
  const outcomes = await Promise.allSettled(rivals.map((rival) => store.append("c", 0, rival)));
  expect(await store.load("c")).toEqual(rivals.filter((_, n) => outcomes[n].status === "fulfilled"));
  expect(new Set(reads)).toEqual(new Set([true]));
  await store.delete("c");
  expect(await items()).toEqual([]);
});

test.each([2, 5])("a write that dies at put %i leaves the conversation as it was", async (fatal) => {
  const { client, store } = await startDynamo();
  await store.append("c", 0, entry(0));
  let puts = 0;
  client.middlewareStack.add(
    (next, { commandName }) =>
      (args) =>
        commandName === "PutItemCommand" && ++puts === fatal ? Promise.reject(new Error("died")) : next(args),
  );
  await expect(store.append("c", 1, large)).rejects.toThrow("died");
  expect(await store.load("c")).toEqual([entry(0)]);
  await store.append("c", 1, large);
  expect(await store.load("c")).toEqual([entry(0), large]);
});

test("an append that the SDK retried after it had succeeded is no conflict", async () => {
  const { client, store } = await startDynamo();
  const seen = new Set();
  const loseFirstAnswer =
    (next, { commandName }) =>
    async (args) => {
      const answer = await next(args);
      if (commandName !== "PutItemCommand" || seen.has(args.input)) return answer;
      seen.add(args.input);
      throw Object.assign(new Error("reset"), { code: "ECONNRESET" });
    };
  client.middlewareStack.add(loseFirstAnswer, { step: "deserialize", priority: "high" });
  await store.append("c", 0, entry(0));
  await store.append("c", 1, large);
  expect(await store.load("c")).toEqual([entry(0), large]);
});

test("a conversation expires whole, and what TTL has not removed yet stays out of the next one", async () => {
  const { client, tableName, items, store: withoutTtl } = await startDynamo();
  const store = dynamoStore({ client, tableName, ttlSeconds: 100 });
  const began = Date.now();
  const clock = jest.spyOn(Date, "now").mockReturnValue(began);
  afterTest(() => clock.mockRestore());
  await store.append("c", 0, entry(0));
  clock.mockReturnValue(began + 50_000);
  await store.append("c", 1, entry(1));
  await withoutTtl.append("c", 2, { version: 1, text: "x".repeat(400_000) });
  expect(new Set((await items()).map(({ expiresAt }) => expiresAt.N))).toEqual(
    new Set([`${Math.ceil(began / 1000 + 100)}`]),
  );

  clock.mockReturnValue(began + 102_000);
  expect(await store.load("c")).toEqual([]);
  await expect(store.append("c", 3, entry(3))).rejects.toMatchObject({ code: "conflict" });
  await store.append("c", 0, entry(10));
  await store.append("c", 1, entry(11));
  expect(await store.load("c")).toEqual([entry(10), entry(11)]);
});

test("a conversation without its start is gone, and one with a hole is an error", async () => {
  const { client, tableName, store } = await startDynamo();
  for (const n of [0, 1, 2]) await store.append("c", n, entry(n));
  const remove = (seq) =>
    client.send(new DeleteItemCommand({ TableName: tableName, Key: { id: { S: "c" }, seq: { N: seq } } }));
  await remove("1");
  await expect(store.load("c")).rejects.toThrow(/Entry 1 .* missing/);
  await remove("0");
  expect(await store.load("c")).toEqual([]);
});

test("a slow delete does not touch a new conversation under the same id", async () => {
  const { client, store } = await startDynamo();
  for (const n of [0, 1]) await store.append("c", n, entry(n));
  client.middlewareStack.add((next, { commandName }) => async (args) => {
    if (commandName === "DeleteItemCommand" && args.input.Key.seq.N === "1") {
      for (const n of [0, 1, 2]) await store.append("c", n, entry(10 + n));
    }
    return next(args);
  });
  await store.delete("c");
  expect(await store.load("c")).toEqual([entry(10), entry(11), entry(12)]);
});

describe.each([
  ["load", (store) => store.load("c")],
  ["append", (store) => store.append("c", 0, entry(0))],
])("%s", (_, use) => {
  const failWith = (client, error) => client.middlewareStack.add(() => () => Promise.reject(error));

  test("names a table that is missing", async () => {
    const { client } = await startDynamo();
    await expect(use(dynamoStore({ client, tableName: "absent" }))).rejects.toMatchObject({
      code: "invalid_request",
      message: expect.stringContaining('"absent" does not exist'),
    });
  });

  test.each([{ pk: "S", sk: "N" }, { id: "S" }, { id: "S", seq: "S" }])(
    "names the right keys for a table with %j",
    async (keys) => {
      const { client } = await startDynamo();
      await createTable(client, "other", keys);
      await expect(use(dynamoStore({ client, tableName: "other" }))).rejects.toMatchObject({
        code: "invalid_request",
        message: expect.stringContaining("`seq` (number, sort)"),
      });
    },
  );

  test("names an action that is denied", async () => {
    const { client, store } = await startDynamo();
    failWith(client, Object.assign(new Error("not authorized"), { name: "AccessDeniedException" }));
    await expect(use(store)).rejects.toMatchObject({
      code: "access_denied",
      message: expect.stringContaining("dynamodb:Query"),
    });
  });

  test("passes other failures on as they are", async () => {
    const { client, store } = await startDynamo();
    const error = Object.assign(new Error("slow down"), { name: "ThrottlingException" });
    failWith(client, error);
    await expect(use(store)).rejects.toBe(error);
  });
});
