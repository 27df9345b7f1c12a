import { entry, startTable } from "../../support/dynamo.js";
import { largeTest } from "../../support/helpers.js";

const IDLE = 1000;

/** A conversation under `idleSeconds`, in a table that removes expired items at once. */
async function startChat(limits = { idleSeconds: IDLE }) {
  const table = await startTable();
  const chat = { ...table, store: table.open(limits), entries: [], add, expectWhole };
  async function add(count = 1, make = entry) {
    for (let added = 0; added < count; added++) {
      const next = make(chat.entries.length);
      await chat.store.append("c", chat.entries.length, next);
      chat.entries.push(next);
    }
  }
  /** No item may go before the conversation ends, even if nothing more is appended. */
  async function expectWhole() {
    const expiries = (await table.items()).map(({ expiresAt }) => Number(expiresAt?.N ?? Infinity));
    expect(Math.min(...expiries)).toBeGreaterThanOrEqual(Date.now() / 1000 + IDLE);
    expect(await chat.store.load("c")).toEqual(chat.entries);
  }
  return chat;
}

largeTest("in steady use, an append at most doubles its cost, however old the chat is", async () => {
  const { add, pass, costOf, expectWhole } = await startChat();
  await add(2);
  const young = await costOf(() => add(4));
  for (let visit = 0; visit < 50; visit++) {
    await pass(IDLE / 5);
    const { readUnits, writeUnits } = await costOf(() => add(4));
    expect(readUnits).toBeLessThanOrEqual(2 * young.readUnits);
    // A sweep ends with the first entry.
    expect(writeUnits).toBeLessThanOrEqual(2 * young.writeUnits + 1);
  }
  await expectWhole();
});

test("a user who comes back once, at the last moment, pays for no whole renewal and loses nothing", async () => {
  const { add, pass, costOf, expectWhole } = await startChat();
  await add(30);
  await pass(IDLE - 1);
  expect((await costOf(() => add(3))).writeUnits).toBeLessThanOrEqual(6);
  await expectWhole();
});

test("a user who keeps coming back late pays a bounded amount, until the margin is used up", async () => {
  const { add, pass, costOf, expectWhole } = await startChat();
  await add(30, (n) => ({ ...entry(n), text: "x".repeat(10_000) }));
  const costs = [];
  for (let visit = 0; visit < 3; visit++) {
    await pass(IDLE - 1);
    costs.push((await costOf(add)).writeUnits);
    await expectWhole();
  }
  expect(costs[1]).toBeLessThan(120);
  expect(costs[2]).toBeGreaterThan(150);
});

test.each([1, 2, 3])("no mix of pauses, sizes and failed puts loses an item (seed %i)", async (seed) => {
  const { add, pass, before, expectWhole } = await startChat();
  const random = () => (seed = (seed * 48_271 + 11) % 2_147_483_647) / 2_147_483_647;
  before("PutItemCommand", () => random() < 0.05 && Promise.reject(new Error("died")));
  const make = (n) => ({ ...entry(n), text: "x".repeat(random() < 0.1 ? 33_000 : 10) });
  const addUntilSaved = () =>
    add(1, make).catch((error) => (error.message === "died" ? addUntilSaved() : Promise.reject(error)));
  for (let step = 0; step < 40; step++) {
    await addUntilSaved();
    await expectWhole();
    await pass(random() < 0.5 ? 0 : random() * (IDLE - 1));
  }
});

describe("when idleSeconds is turned on for a long conversation", () => {
  async function startOldChat(limits) {
    const chat = await startChat(limits);
    await chat.add(30, (n) => ({ ...entry(n), text: "x".repeat(n ? 10_000 : 0) }));
    chat.store = chat.open({ idleSeconds: IDLE });
    return chat;
  }

  test("a few appends share the work, and then TTL can remove it whole", async () => {
    const { add, pass, costOf, items } = await startOldChat({});
    for (let turn = 0; turn < 4; turn++) expect((await costOf(add)).writeUnits).toBeLessThan(120);
    await pass(3 * IDLE + 1);
    expect(await items()).toEqual([]);
  });

  test("it ends on time and stays ended, though the user left halfway", async () => {
    const { add, pass, store } = await startOldChat({});
    await add();
    for (const seconds of [IDLE, 3 * IDLE]) {
      await pass(seconds, ({ seq }) => seq.N !== "0");
      expect(await store.load("c", { from: 20, to: 22 })).toEqual([]);
      expect(await store.load("c", { last: 1 })).toEqual([]);
    }
  });

  test("items that would expire too soon are all renewed, and a second try skips those that are", async () => {
    const { add, pass, before, expectWhole } = await startOldChat({ ttlSeconds: IDLE / 2 });
    const renewed = [];
    let isDown = true;
    before("PutItemCommand", ({ Item }) => {
      if (isDown && Item.seq.N === "20") throw new Error("died");
      if (Item.seq.N !== "0") renewed.push(Item.seq.N);
    });
    await expect(add()).rejects.toThrow("died");
    isDown = false;
    await pass(5);
    await add();
    await expectWhole();
    expect(renewed).toHaveLength(30);
  });
});

test("a renewal does not revive a conversation that is deleted meanwhile", async () => {
  const { add, pass, before, store, items } = await startChat();
  await add(2);
  await pass(IDLE - 1);
  await add();
  before("PutItemCommand", () => store.delete("c"));
  await expect(add()).rejects.toMatchObject({ code: "conflict" });
  expect(await items()).toEqual([]);
});
