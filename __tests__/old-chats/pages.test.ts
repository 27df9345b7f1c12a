import { loadConversation, loadRevision, loadTranscript, memoryStore } from "converse-tools";
import { call } from "../support/helpers.js";
import { chatAfter, idsOf, releasedLog, sizeOf, snapshotsIn, startChat, storeWith } from "./chat.js";
import { wholeOnly } from "./stores.js";

async function story(chat) {
  for (let n = 0; n < 100; n += 20) {
    await chat.talk(n, n + 10);
    await chat.ask(`draft${n}`, [[call(`d${n}`, "look")]]);
    await chat.ask(`after-draft${n}`);
    await chat.ask(`edit${n}`, [], { replace: `draft${n}` });
    await chat.ask(`steps${n}`, [[call(`a${n}`, "look")], [call(`b${n}`, "look")]]);
    await chat.run({ regenerate: `steps${n}` });
    await chat.talk(n + 10, n + 20);
  }
  await chat.ask("waiting", [[call("p", "pay")]]);
}
const compacted = chatAfter(story);
const neverCompacted = chatAfter(story, { compact: false });
const pageOf = (chat, page, load = loadTranscript) => chat.costOf((store) => load(store, "c", page));

describe.each([
  ["a compacted chat", compacted],
  ["a chat that was never compacted", neverCompacted],
])("in %s", (_, open) => {
  test("last gives the newest questions, and reads little more than it gives", async () => {
    const chat = await open();
    const { result, read, appends } = await pageOf(chat, { last: 5 });
    expect(idsOf(result.exchanges)).toEqual(["q96", "q97", "q98", "q99", "waiting"]);
    expect(result).toEqual({ state: "paused", exchanges: (await chat.exchanges()).slice(-5) });
    expect(read).toBeLessThan(3 * sizeOf(result));
    expect(appends).toBe(0);
  });

  test("last: 0 gives the state and what waits, and reads a small part of the log", async () => {
    const chat = await open();
    const { result, read } = await pageOf(chat, { last: 0 }, loadConversation);
    expect(result).toMatchObject({
      state: "paused",
      pending: [{ toolUseId: "p" }],
      messages: [],
      prompts: [],
    });
    expect(read).toBeLessThan(chat.logBytes / 10);
  });

  test("the prompts of a page point into that page's messages", async () => {
    const { store } = await open();
    const { messages, prompts } = await loadConversation(store, "c", { last: 2, before: "q50" });
    expect(prompts.map(({ index }) => messages[index].content.at(-1).text)).toEqual([
      "About edit40.",
      "About steps40.",
    ]);
    expect(messages.at(-1).role).toBe("assistant");
  });

  test("before alone gives all the earlier questions, with the conversation's state", async () => {
    const { store } = await open();
    expect(await loadTranscript(store, "c", { before: "q2" })).toMatchObject({
      state: "paused",
      exchanges: [
        { promptId: "q0", state: "answered" },
        { promptId: "q1", state: "answered" },
      ],
    });
  });

  test("a page ends at the chat's first question", async () => {
    const chat = await open();
    expect(await chat.exchanges({ last: 1000 })).toEqual(await chat.exchanges());
    expect(idsOf(await chat.exchanges({ last: 5, before: "q1" }))).toEqual(["q0"]);
    expect(await chat.exchanges({ last: 5, before: "q0" })).toEqual([]);
  });

  test.each([1, 7])("pages of %i add up to the whole transcript, edits and all", async (last) => {
    const chat = await open();
    const all = [];
    for (let page; (page = await chat.exchanges({ last, before: all[0]?.promptId })).length > 0;)
      all.unshift(...page);
    expect(all).toHaveLength(111);
    expect(all).toEqual((await loadTranscript(wholeOnly(chat.store), "c")).exchanges);
  });

  test("a store that ignores ranges gives the same page, and is read once for it", async () => {
    const chat = await open();
    const page = { last: 3, before: "edit40" };
    const { result, loads } = await chat.costOf((store) => loadTranscript(wholeOnly(store), "c", page));
    expect(result.exchanges).toEqual(await chat.exchanges(page));
    expect(loads).toBe(1);
  });

  test.each(["nobody", "draft20", "after-draft80"])("before: %j names no question", async (before) => {
    await expect((await open()).exchanges({ last: 2, before })).rejects.toMatchObject({
      code: "invalid_request",
      message: expect.stringContaining(before),
    });
  });
});

test("an old page of a compacted chat reads a small part of the log, wherever it is", async () => {
  const chat = await compacted();
  expect(await snapshotsIn(chat.store)).not.toEqual([]);
  for (const before of ["q5", "q30", "edit40", "q75"]) {
    const { result, read } = await pageOf(chat, { last: 5, before });
    expect(result.exchanges).toHaveLength(5);
    expect(read).toBeLessThan(chat.logBytes / 4);
  }
});

test("an old page of a long chat that was never compacted reads a small part of the log", async () => {
  const chat = await startChat(await storeWith(releasedLog(2, 2000)), { compact: false });
  await chat.ask("new");
  await chat.ask("newer");
  const all = await chat.exchanges();
  const { result, read } = await pageOf(chat, { last: 5, before: all[1000].promptId });
  expect(result.exchanges).toEqual(all.slice(995, 1000));
  expect(read).toBeLessThan(sizeOf(await chat.store.load("c")) / 20);
});

test("the revision changes only when something is written, and costs one entry", async () => {
  const chat = await startChat();
  expect(await loadRevision(chat.store, "c")).toBe(0);
  await chat.ask("first");
  const { result, read } = await chat.costOf((store) => loadRevision(store, "c"));
  expect(read).toBe(sizeOf((await chat.store.load("c")).at(-1)));
  expect(await loadRevision(wholeOnly(chat.store), "c")).toBe(result);
  await chat.ask("second");
  expect(await loadRevision(chat.store, "c")).toBeGreaterThan(result);
});

test("a page of an unknown conversation is empty", async () => {
  expect(await loadTranscript(memoryStore(), "c", { last: 5 })).toEqual({ state: "empty", exchanges: [] });
});

test.each([{ last: -1 }, { last: 1.5 }, { last: NaN }, { last: "5" }, { last: null }, { before: 5 }])(
  "the page %p is refused before the store is read",
  async (page) => {
    const store = { load: jest.fn(), append: jest.fn() };
    for (const load of [loadTranscript, loadConversation])
      await expect(load(store, "c", page)).rejects.toMatchObject({
        code: "invalid_request",
        message: expect.stringContaining(Object.keys(page)[0]),
      });
    expect(store.load).not.toHaveBeenCalled();
  },
);
