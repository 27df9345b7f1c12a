import { memoryStore } from "converse-tools";
import { entry, startTable } from "../../support/dynamo.js";

const sized = (bytes) => ({ version: 1, text: "x".repeat(bytes) });
const RANGES = [
  undefined,
  ...[0, 1, 2, 4, 100, Infinity].map((last) => ({ last })),
  ...[0, 1, 3, 4, 5, 9].flatMap((from) => [undefined, 0, 2, 4, 5, 100].map((to) => ({ from, to }))),
];

async function fill(store, entries) {
  for (const [seq, each] of entries.entries()) await store.append("c", seq, each);
}
const numbered = (count, first = 0) => Array.from({ length: count }, (_, n) => entry(first + n));

async function expectEveryRange(store, entries) {
  const model = memoryStore();
  await fill(model, entries);
  for (const range of RANGES) {
    expect([range, await store.load("c", range)]).toEqual([range, await model.load("c", range)]);
  }
}

describe.each([{}, { idleSeconds: 100 }, { ttlSeconds: 100 }])("with %j", (limits) => {
  test("a range gives exactly its entries, large ones too", async () => {
    const store = (await startTable()).open(limits);
    const entries = [sized(5000), entry(1), sized(40_000), entry(3), entry(4)];
    await fill(store, entries);
    await expectEveryRange(store, entries);
  });

  test("a half-deleted conversation is empty in every range, and cannot go on", async () => {
    const { open, before } = await startTable();
    const store = open(limits);
    await fill(store, numbered(5));
    before("DeleteItemCommand", ({ Key }) => Number(Key.seq.N) > 1 && Promise.reject(new Error("died")));
    await expect(store.delete("c")).rejects.toThrow("died");
    await expectEveryRange(store, []);
    await expect(store.append("c", 5, entry(5))).rejects.toMatchObject({ code: "conflict" });
  });
});

describe.each([{ idleSeconds: 100 }, { ttlSeconds: 100 }])("once %j has ended a conversation", (limits) => {
  test.each([
    ["nothing", 101, () => false],
    ["the first entry", 400, ({ seq }) => seq.N === "0"],
    ["the newest entries", 400, ({ seq }) => Number(seq.N) > 2],
  ])("every range is empty when TTL has removed %s", async (_, seconds, isSwept) => {
    const { open, pass } = await startTable();
    await fill(open(limits), numbered(5));
    await pass(seconds, isSwept);
    await expectEveryRange(open(limits), []);
  });

  test.each([1, 4])("its leftovers are in no range of a new conversation of %i", async (length) => {
    const { open, pass } = await startTable();
    await fill(open(limits), numbered(12));
    await pass(101, () => false);
    await fill(open(limits), numbered(length, 50));
    await expectEveryRange(open(limits), numbered(length, 50));
  });
});

test("an old page opens while the conversation is in use", async () => {
  const { open, chat } = await startTable();
  const store = open({ idleSeconds: 3 });
  await chat(store, 8);
  expect(await store.load("c", { from: 1, to: 3 })).toEqual([entry(1), entry(2)]);
});

test("the items of version 1 open in every range", async () => {
  const { open, putVersion1 } = await startTable();
  await expectEveryRange(open(), await putVersion1());
});

test("a range that an append overtakes has no hole", async () => {
  const { open, before } = await startTable();
  const store = open();
  await fill(store, numbered(2));
  before("QueryCommand", ({ ScanIndexForward }) => ScanIndexForward || store.append("c", 2, entry(2)));
  expect(await store.load("c", { from: 1, to: 9 })).toEqual([entry(1), entry(2)]);
});

test("a conversation that is deleted while its parts are read is empty", async () => {
  const { open, before } = await startTable();
  const store = open();
  await fill(store, [entry(0), sized(40_000)]);
  before("QueryCommand", ({ ScanIndexForward }) => ScanIndexForward || store.delete("c"));
  expect(await store.load("c", { from: 1, to: 2 })).toEqual([]);
});

test("large entries cost nothing to the requests that do not ask for them", async () => {
  const { open, costOf } = await startTable();
  const store = open({ idleSeconds: 100 });
  await fill(store, [sized(370_000), entry(1), sized(370_000)]);
  expect(await costOf(() => store.load("c", { from: 3 }))).toMatchObject({ requests: 1, readUnits: 1 });
  expect(await costOf(() => store.load("c", { from: 1, to: 2 }))).toMatchObject({
    requests: 3,
    readUnits: 3,
  });
  expect(await costOf(() => store.append("c", 3, entry(3)))).toEqual({
    requests: 3,
    readUnits: 2,
    writeUnits: 1,
  });
  expect(await costOf(() => store.load("c", { last: 1 }))).toMatchObject({ requests: 2, readUnits: 2 });
});

test("a large first item of an earlier release is cheap from the next append on", async () => {
  const { open, put, costOf } = await startTable();
  const [store, first, writeId] = [open(), sized(370_000), { S: "1".repeat(24) }];
  await put({
    id: { S: "c" },
    seq: { N: "0" },
    writeId,
    firstWriteId: writeId,
    entry: { S: JSON.stringify(first) },
  });
  await store.append("c", 1, entry(1));
  expect(await costOf(() => store.load("c", { last: 1 }))).toMatchObject({ readUnits: 2 });
  expect(await store.load("c")).toEqual([first, entry(1)]);
});
