import { DeleteItemCommand, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { dynamoStore } from "converse-tools/dynamodb";
import itemsV1 from "../fixtures/dynamodb-v1.json";
import { startDynamo } from "../support/dynamo.js";
import { afterTest } from "../support/helpers.js";

const entry = (n) => ({ version: 1, n });
const large = { version: 1, text: "x".repeat(400_000) };

/** A table with a clock of its own. As time passes, expired items are removed, as TTL does at its quickest. */
async function startTable() {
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
  async function putVersion1(ttlSeconds) {
    for (const { part, ...Item } of structuredClone(itemsV1)) {
      delete Item.expiresAt;
      if (part) Item.part = { B: Buffer.from(part.B) };
      if (ttlSeconds) Item.expiresAt = { N: `${Math.ceil(now / 1000 + ttlSeconds)}` };
      await client.send(new PutItemCommand({ TableName: tableName, Item }));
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
  return { open, items, pass, before, putVersion1, chat };
}

test("a chat in use stays whole, with its large entries, while expired items are removed", async () => {
  const { open, chat } = await startTable();
  const store = open({ idleSeconds: 3 });
  await store.append("c", 0, large);
  const entries = await chat(store, 8, [large]);
  expect(await store.load("c")).toEqual(entries);
});

test("a chat is empty once it has been idle, and not before", async () => {
  const { open, chat, pass } = await startTable();
  const store = open({ idleSeconds: 3 });
  await chat(store, 8);
  await pass(2.9);
  expect(await store.load("c")).toHaveLength(8);
  await pass(0.1);
  expect(await store.load("c")).toEqual([]);
});

test("an idle chat cannot go on, and its id starts a new one", async () => {
  const { open, chat, pass } = await startTable();
  const store = open({ idleSeconds: 3 });
  await chat(store, 3);
  await pass(3);
  await expect(store.append("c", 3, entry(3))).rejects.toThrow("idleSeconds");
  await store.append("c", 0, entry(10));
  const entries = await chat(store, 8, [entry(10)]);
  expect(await store.load("c")).toEqual(entries);
});

test("a chat in use keeps its id, though its first entry is old", async () => {
  const { open, chat } = await startTable();
  const store = open({ idleSeconds: 3 });
  await chat(store, 5);
  await expect(store.append("c", 0, entry(10))).rejects.toMatchObject({ code: "conflict" });
});

test("an append costs a few puts on average, however old the chat is", async () => {
  const { open, chat, before } = await startTable();
  let puts = 0;
  before("PutItemCommand", () => puts++);
  await chat(open({ idleSeconds: 2 }), 70);
  expect(puts).toBeLessThan(70 * 3);
});

describe.each([undefined, 4, 1000])("a version 1 conversation with ttlSeconds %s", (ttlSeconds) => {
  test("goes on under idleSeconds", async () => {
    const { open, chat, putVersion1 } = await startTable();
    const store = open({ idleSeconds: 3 });
    const entries = await chat(store, 8, await putVersion1(ttlSeconds));
    expect(await store.load("c")).toEqual(entries);
  });

  test("is removed whole once it is idle", async () => {
    const { open, chat, putVersion1, pass, items } = await startTable();
    await chat(open({ idleSeconds: 3 }), 1, await putVersion1(ttlSeconds));
    await pass(7);
    expect(await items()).toEqual([]);
  });

  test("does not come back when its newer items are removed first", async () => {
    const { open, chat, putVersion1, pass } = await startTable();
    const store = open({ idleSeconds: 3 });
    await chat(store, 1, await putVersion1(ttlSeconds));
    await pass(7, ({ seq }) => seq.N === "2");
    expect(await store.load("c")).toEqual([]);
  });
});

test("a store without idleSeconds keeps up that of the conversation", async () => {
  const { open, chat } = await startTable();
  const entries = await chat(open(), 8, await chat(open({ idleSeconds: 3 }), 1));
  expect(await open().load("c")).toEqual(entries);
});

test.each([
  ["are still there", () => false],
  ["were removed", () => true],
])("ttlSeconds ends a chat in use, and the append says so when the items %s", async (_, isSwept) => {
  const { open, chat, pass } = await startTable();
  const store = open({ idleSeconds: 3, ttlSeconds: 8 });
  await chat(store, 8);
  await pass(2, isSwept);
  await expect(store.append("c", 8, entry(8))).rejects.toMatchObject({
    code: "conflict",
    message: expect.stringContaining("ttlSeconds"),
  });
});

test("no item is kept beyond ttlSeconds", async () => {
  const { open, chat, pass, items } = await startTable();
  await chat(open({ idleSeconds: 3, ttlSeconds: 8 }), 8);
  await pass(2);
  expect(await items()).toEqual([]);
});

test("a renewal does not revive a conversation that is deleted meanwhile", async () => {
  const { open, chat, before, items } = await startTable();
  const store = open({ idleSeconds: 3 });
  const entries = await chat(store, 2);
  before("PutItemCommand", ({ Item }) => Item.seq.N === "0" && store.delete("c"));
  await expect(chat(store, 4, entries)).rejects.toMatchObject({ code: "conflict" });
  expect(await items()).toEqual([]);
});

test("the next append finishes a renewal that died halfway", async () => {
  const { open, chat, before, pass } = await startTable();
  const store = open({ idleSeconds: 3 });
  const earlier = await chat(store, 4);
  let isDown = true;
  before("PutItemCommand", ({ Item }) => isDown && Item.seq.N === "1" && Promise.reject(new Error("died")));
  await pass(1);
  await expect(store.append("c", 4, entry(4))).rejects.toThrow("died");
  isDown = false;
  const entries = await chat(store, 4, earlier);
  expect(await store.load("c")).toEqual(entries);
});

test.each([0, -1, NaN, Infinity, "60"])("idleSeconds of %p is refused", (idleSeconds) => {
  expect(() => dynamoStore({ tableName: "conversations", idleSeconds })).toThrow(RangeError);
});
