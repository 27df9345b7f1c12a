import { dynamoStore } from "converse-tools/dynamodb";
import { entry, startTable } from "../../support/dynamo.js";
import { largeTest } from "../../support/helpers.js";

const large = { version: 1, text: "x".repeat(400_000) };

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

largeTest("an append costs a few puts on average, however old the chat is", async () => {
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
    await pass(10);
    expect(await items()).toEqual([]);
  });

  test("does not come back when its newer items are removed first", async () => {
    const { open, chat, putVersion1, pass } = await startTable();
    const store = open({ idleSeconds: 3 });
    await chat(store, 1, await putVersion1(ttlSeconds));
    await pass(10, ({ seq }) => seq.N === "2");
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

test.each([0, -1, NaN, Infinity, "60"])("idleSeconds of %p is refused", (idleSeconds) => {
  expect(() => dynamoStore({ tableName: "conversations", idleSeconds })).toThrow(RangeError);
});
