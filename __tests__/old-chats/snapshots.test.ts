import { loadConversation, memoryStore } from "converse-tools";
import { textOf } from "../bedrock/refusals/chat.js";
import { APPROVED, held } from "../journal/chat.js";
import { startDynamo, startTable } from "../support/dynamo.js";
import { call, never } from "../support/helpers.js";
import { ANSWER, idsOf, REFUSED, releasedLog, snapshotsIn, startChat, storeWith } from "./chat.js";
import { expectNothingLostWhenKilled } from "./killing.js";
import { wholeOnly } from "./stores.js";

/** Its next run compacts it, and leaves a snapshot. */
const dueStore = (store?) => storeWith(releasedLog(2, 40), store);

/** The store, with `around(write)` in charge of each snapshot. */
const aroundSnapshot = (store, around) => ({
  load: store.load,
  append(id, seq, entry) {
    const write = () => store.append(id, seq, entry);
    return entry.snapshot ? around(write) : write();
  },
});

function reordered(value) {
  if (Array.isArray(value)) return value.map(reordered);
  if (value === null || typeof value !== "object") return value;
  const keys = Object.keys(value).sort().reverse();
  return Object.fromEntries(keys.map((key) => [key, reordered(value[key])]));
}

test("a store that reorders the keys of its JSON gives the same requests, and is as cheap", async () => {
  async function storyOn(store) {
    const chat = await startChat(store);
    const runs = [];
    for (let n = 0; n < 20; n++) {
      runs.push(await chat.ask(`q${n}`, [[call(`a${n}`, "pay", { n }), call(`b${n}`, "pay")]]));
      runs.push(await chat.run({ decisions: { [`b${n}`]: { approved: false } } }));
      runs.push(await chat.run({ decisions: { [`a${n}`]: APPROVED } }));
    }
    expect(JSON.stringify(await snapshotsIn(store))).toContain("$map");
    return runs.map(({ requests, result, read }) => ({
      sent: requests.map(({ messages }) => messages),
      outcome: [result.status, result.pending, result.warnings, result.messages],
      read,
    }));
  }
  const inner = memoryStore();
  const store = { load: inner.load, append: (id, seq, entry) => inner.append(id, seq, reordered(entry)) };
  expect(await storyOn(store)).toEqual(await storyOn(memoryStore()));
});

test("a store that ignores ranges gets no snapshots, and is read once a turn", async () => {
  const chat = await startChat(wholeOnly(memoryStore()));
  const turns = await chat.talk(0, 40);
  expect(turns.map(({ loads }) => loads)).toEqual(Array(40).fill(1));
  expect(await snapshotsIn(chat.store)).toEqual([]);
});

test.each([
  ["fails", () => Promise.reject(new Error("The disk is full."))],
  ["lands and then fails", (write) => write().then(() => Promise.reject(new Error("Reset.")))],
  ["hangs", never],
])("a snapshot that %s changes no result, and the next run goes on", async (_, fault) => {
  const around = jest.fn((write) => write()).mockImplementationOnce(fault);
  const chat = await startChat(aroundSnapshot(await dueStore(), around));
  const reference = await startChat(await dueStore());
  for (const promptId of ["first", "second"]) {
    const [{ result }, expected] = [await chat.ask(promptId), await reference.ask(promptId)];
    expect(result).toEqual(expected.result);
    expect(around).toHaveBeenCalled();
  }
  expect(await snapshotsIn(chat.store)).toHaveLength(1);
});

describe("a run that starts while a snapshot is written", () => {
  async function startWriting() {
    const store = await dueStore();
    const snapshot = held();
    const writer = await startChat(aroundSnapshot(store, (write) => snapshot.wait().then(write)));
    const first = writer.ask("first");
    await snapshot.reached;
    return { store, finish: () => (snapshot.release(), first) };
  }

  test("gets no conflict if the snapshot takes the place of its first save", async () => {
    const { store, finish } = await startWriting();
    const append = (...args) => finish().then(() => store.append(...args));
    const chat = await startChat({ load: store.load, append });
    expect((await chat.ask("second")).result.text).toBe(ANSWER);
    expect(await snapshotsIn(store)).not.toEqual([]);
    expect(idsOf(await chat.exchanges({ last: 3 }))).toEqual(["q39", "first", "second"]);
    expect(textOf((await chat.ask("third")).requests.at(-1))).toMatch(/first[^]*second[^]*third/);
  });

  test("gets no conflict if it saves first, and neither does the snapshot's run", async () => {
    const { store, finish } = await startWriting();
    const chat = await startChat(store);
    const second = await chat.ask("second", [() => finish().then(() => "Second.")]);
    expect([(await finish()).result.text, second.result.text]).toEqual([ANSWER, "Second."]);
    expect(idsOf(await chat.exchanges({ last: 3 }))).toEqual(["q39", "first", "second"]);
  });
});

describe("a conversation that takes the id of a deleted one is shown nothing of it", () => {
  const newLog = (length) =>
    releasedLog(2, 50, "Fresh.")
      .slice(0, length)
      .map((entry) => JSON.parse(JSON.stringify(entry).replaceAll(/"w(\d+)"/g, '"new$1"')));

  /** The new log is as long as the old, so that the store takes the old run's next append. */
  async function replaceLog(store) {
    const { length } = await store.load("c");
    await store.delete("c");
    await storeWith(newLog(length), store);
  }

  async function expectOnlyTheNew(store) {
    const chat = await startChat(store, { compact: false });
    const { requests } = await chat.ask("new", ["Fresh."]);
    expect(textOf(requests[0])).toContain("Fresh.");
    expect(textOf(requests[0])).not.toMatch(/secret|Noted|4711/);
    expect(JSON.stringify(await chat.exchanges({ last: 3 }))).not.toMatch(/secret|Noted/);
  }

  test("if the old run was waiting for the model", async () => {
    const store = await dueStore();
    await (await startChat(store)).ask("secret", [() => replaceLog(store).then(() => "The secret.")]);
    expect(await snapshotsIn(store)).toEqual([]);
    await expectOnlyTheNew(store);
  });

  test("if the old run's snapshot was on its way", async () => {
    const store = await dueStore();
    const around = jest.fn((write) => replaceLog(store).then(write));
    await (await startChat(aroundSnapshot(store, around))).ask("secret");
    expect(around).toHaveBeenCalledTimes(1);
    await expectOnlyTheNew(store);
  });
});

describe("on DynamoDB", () => {
  test.each(["ttlSeconds", "idleSeconds"])("a snapshot expires with its log under %s", async (limit) => {
    const table = await startTable();
    const chat = await startChat(table.open({ [limit]: 1000 }), { compact: false });
    await chat.ask("old", [], { prompt: "A secret. ".repeat(4000) });
    await table.pass(500);
    for (let n = 0; n < 2; n++) await chat.run({ prompt: REFUSED });
    expect(await snapshotsIn(chat.store)).toHaveLength(1);

    await table.pass(limit === "ttlSeconds" ? 502 : 1002, () => false);
    expect(await loadConversation(chat.store, "c", { last: 1 })).toMatchObject({
      state: "empty",
      messages: [],
    });
    await table.pass(limit === "ttlSeconds" ? 0 : 3600);
    expect(await table.items()).toEqual([]);
  });

  test.each([
    ["between its parts and its commit", 0],
    ["once it has landed", 1],
  ])("a process that is killed while it writes a snapshot, %s, loses nothing", async (moment, landed) => {
    const { store, url } = await startDynamo();
    expect(await expectNothingLostWhenKilled(store, url, moment)).toEqual({ snapshotsLeft: landed });
  });
});
