import {
  loadConversation,
  loadTranscript,
  memoryStore,
  runConversation,
  steer,
  stopRun,
} from "converse-tools";
import { resumeChat } from "converse-tools/ai-sdk";
import { afterTest, call, thought, until } from "../support/helpers.js";
import { USE_CHAT } from "./clients.js";
import { openShop } from "./shop.js";

// A replay waits between its reads. The stories would take minutes at its real pace.
const mockWaits = [];
jest.mock("../../lib/support/abort.js", () => {
  const actual = jest.requireActual("../../lib/support/abort.js");
  function sleep(ms, signal) {
    const isPoll = ms === 1000 || ms === 5000;
    if (isPoll) mockWaits.push(ms);
    return actual.sleep(isPoll ? 5 : ms, signal);
  }
  return { ...actual, sleep };
});
beforeEach(() => void mockWaits.splice(0));

const LOOK = call("l", "look", { order: 17 });
const REFUND = call("r", "refund", { cents: 500 });
const PICK = call("d", "pick");
const RESEARCH = call("a", "research", { task: "See to it." });
const STALLED = { content: "Once upon a time", chunkSize: 9, midway: { afterEvents: 2, stallMs: Infinity } };
const SETTINGS = {
  showReasoning: true,
  userApproves: ["refund", "research/refund"],
  onDisconnect: "continue",
};

const open = (script, settings = {}) => openShop(USE_CHAT, script, { ...SETTINGS, ...settings });
const stateOf = async (store) => (await loadConversation(store, "c")).state;

async function storeWith(entries) {
  const store = memoryStore();
  for (const [seq, entry] of entries.entries()) await store.append("c", seq, entry);
  return store;
}

/** A page that has loaded, and whose replay has begun or been declined. */
async function reloaded(shop) {
  const tab = await shop.openTab();
  const reads = mockWaits.length;
  let hasEnded = false;
  const ended = tab.resume().then(() => (hasEnded = true));
  await until(() => hasEnded || mockWaits.length > reads);
  return { ...tab, ended };
}

const STORIES = {
  "a tool and an answer": { script: [[thought("Hm."), { text: "Looking." }, LOOK], "A kettle."] },
  "an approval": { script: [[LOOK, REFUND], "Paid."], after: ({ tab }) => tab.approve("r") },
  "a manager's approval": {
    script: [[call("p", "pay", { cents: 9 })], "Paid."],
    after: (shop) => shop.manage({ p: { approved: true } }).then(shop.tab.resume),
  },
  "an external call": { script: [[LOOK, PICK], "Booked."], after: ({ tab }) => tab.answer("d", "Friday") },
  "a sub-agent's approval": {
    script: [[RESEARCH], [REFUND], "Seen to.", "Paid."],
    after: ({ tab }) => tab.approve("a/r"),
  },
  "a sub-agent's external call": {
    script: [[RESEARCH], [PICK], "Seen to.", "Booked."],
    after: ({ tab }) => tab.answer("a/d", "Friday"),
  },
  steering: { script: [[LOOK], "Nine euros."], inTool: (store) => steer(store, "c", "In euros.") },
  "a stop": { script: [[LOOK], STALLED], inTool: (store) => stopRun(store, "c") },
};

test.each(Object.entries(STORIES))(
  "after a reload at any entry of %s, the page ends as the live one did",
  async (_, { script, inTool, after }) => {
    const live = await open(script);
    if (inTool) live.look.run.mockImplementation(() => inTool(live.store));
    const ends = [];
    for (const act of [({ tab }) => tab.send("Go."), after].filter(Boolean)) {
      await act(live);
      ends.push({
        length: (await live.store.load("c")).length,
        messages: USE_CHAT.comparable(live.tab.messages()),
      });
    }
    const entries = await live.store.load("c");

    for (let loadedAt = 1; loadedAt <= entries.length; loadedAt++) {
      const end = ends.find(({ length }) => length >= loadedAt);
      const shop = await open([], { store: await storeWith(entries.slice(0, loadedAt)) });
      const tab = await reloaded(shop);
      for (let seq = loadedAt; seq < end.length; seq++) {
        const reads = mockWaits.length;
        await shop.store.append("c", seq, entries[seq]);
        if (seq < end.length - 1) await until(() => mockWaits.length > reads);
      }
      await tab.ended;
      expect([loadedAt, tab.error(), tab.messages()]).toEqual([loadedAt, undefined, end.messages]);
      // Only a call that began to wait after the reload is new to the page.
      const waiting = tab.calls().filter(({ state }) => state === "needs_result");
      expect(tab.askedToAnswer).toEqual(loadedAt < end.length ? waiting.map(({ id }) => id) : []);
      expect(shop.posts).toEqual([]);
      expect(await shop.store.load("c")).toHaveLength(end.length);
    }
  },
);

test("a page that reloads in mid-answer sees the text grow, and can stop it", async () => {
  const shop = await open([STALLED]);
  const sending = shop.tab.send("A story.");
  await until(() => shop.tab.texts().length === 2);
  await shop.tab.stop();
  await sending;
  const tab = await reloaded(shop);
  await until(() => tab.texts().length === 2);
  expect([tab.state(), tab.texts()]).toEqual(["running", ["A story.", "Once upon"]]);
  await stopRun(shop.store, "c");
  await tab.ended;
  expect([tab.state(), tab.texts()]).toEqual(["unfinished", ["A story.", "Once upon"]]);
  await shop.expectSameAfterReload(tab);
});

test("a resumed page approves the call at which the run pauses, once", async () => {
  const shop = await open([[LOOK], [REFUND], "Paid."]);
  const look = shop.holdLook();
  const sending = shop.tab.send("Go.");
  await look.started;
  const tab = await reloaded(shop);
  look.finish();
  await Promise.all([sending, tab.ended]);
  await tab.approve("r");
  expect(shop.refund.run).toHaveBeenCalledTimes(1);
  await shop.expectSameAfterReload(tab);
});

/** The log of a run that has a tool at work, and the entries that its end then added. */
async function recorded(script = ["A kettle."], after = async () => {}) {
  const shop = await open([[LOOK], ...script]);
  const look = shop.holdLook();
  const sending = shop.tab.send("Look.");
  await look.started;
  const store = await storeWith(await shop.store.load("c"));
  look.finish();
  await sending;
  await after(shop);
  return { store, whole: shop.store };
}

/** A page that follows a run, and then finds all at once what has happened since. */
async function afterJump(script, after) {
  const { store, whole } = await recorded(script, after);
  let current = store;
  const tab = await reloaded(
    await open([], { store: { load: (...given) => current.load(...given), append() {} } }),
  );
  current = whole;
  await tab.ended;
  return tab;
}

test("a run that ends between the page's load and its request is not missed", async () => {
  const { store, whole } = await recorded();
  const shop = await open([], { store });
  shop.options.store = whole;
  await shop.tab.resume();
  expect(shop.tab.texts()).toEqual(["Look.", "A kettle."]);
});

test("it ends when the lease of a dead runner lapses", async () => {
  const shop = await open([], { store: (await recorded()).store });
  const tab = await reloaded(shop);
  const clock = jest.spyOn(Date, "now").mockReturnValue(Date.now() + 61_000);
  afterTest(() => clock.mockRestore());
  await tab.ended;
  expect([tab.state(), tab.error()]).toEqual(["unfinished", undefined]);
  await shop.expectSameAfterReload(tab);
});

test("it ends with its own answer when a newer question has started", async () => {
  let running;
  const tab = await afterJump(["A kettle.", STALLED], async ({ bedrock, store }) => {
    running = {
      store,
      run: runConversation({ ...bedrock.options, store, conversationId: "c", prompt: "More." }),
    };
    await until(async () => (await stateOf(store)) === "running");
  });
  expect([tab.state(), tab.texts()]).toEqual(["answered", ["Look.", "A kettle."]]);
  await stopRun(running.store, "c");
  await running.run;
});

test("it does not draw the answer to an edit under the old question", async () => {
  const tab = await afterJump(["A kettle.", "A pot."], (shop) => shop.tab.edit(0, "Look again."));
  expect([tab.state(), tab.texts()]).toEqual(["unfinished", ["Look."]]);
});

test("it gives 204 for an empty chat, a call that waits for its result, and a page that lacks the newest question", async () => {
  const shop = await open(["One.", [PICK], "Booked."]);
  const statusFor = async (newestId?) => (await resumeChat({ ...shop.options, newestId })).status;
  expect(await statusFor()).toBe(204);
  await shop.tab.send("First.");
  await shop.tab.send("Second.");
  expect(await statusFor()).toBe(204);
  await shop.tab.answer("d", "Friday");
  const [first, second] = (await loadTranscript(shop.store, "c")).exchanges.map(({ promptId }) => promptId);
  expect([await statusFor(first), await statusFor(second), await statusFor(null)]).toEqual([204, 200, 200]);
});

test.each([
  ["what is new", true, 1000],
  ["whole logs", false, 5000],
])(
  "on a store that reads %s, it waits before each read, and reads no more once its page has left",
  async (_, readsRanges, waitMs) => {
    const { store } = await recorded();
    const load = jest.fn((id, range) => store.load(id, readsRanges ? range : undefined));
    const { body } = await resumeChat({ store: { load, append() {} }, conversationId: "c" });
    await until(() => mockWaits.length > 0);
    const [loads, waits] = [load.mock.calls.length, mockWaits.length];
    await until(() => mockWaits.length > waits + 3);
    await body.cancel();
    expect(load.mock.calls.length - loads).toBe(mockWaits.length - waits);
    expect(mockWaits.at(-1)).toBe(waitMs);
  },
);

test("a store that fails while it follows gives only its code", async () => {
  const { store } = await recorded();
  const onError = jest.fn();
  const shop = await open([], { store, onError });
  const tab = await reloaded(shop);
  store.load = () => Promise.reject(new Error("HOST-NAME"));
  await tab.ended;
  expect(tab.error()).toBe("unavailable");
  expect(shop.wire()).not.toContain("HOST-NAME");
  expect(onError).toHaveBeenCalledTimes(1);
});

test("it refuses wrong options by name", async () => {
  await expect(resumeChat({ conversationId: "c" })).rejects.toThrow("resumeChat needs a store");
  await expect(resumeChat({ store: memoryStore(), conversationId: "c", showTools: "look" })).rejects.toThrow(
    "showTools",
  );
});
