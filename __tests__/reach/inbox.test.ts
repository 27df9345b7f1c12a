import { followConversation, memoryStore, steer } from "converse-tools";
import { APPROVED, held, setClock } from "../journal/chat.js";
import { metered, wholeOnly } from "../old-chats/stores.js";
import { BOTH_FORMS, call, delay, streamed, until } from "../support/helpers.js";
import { after, ASYNC_GUARDRAIL, changesOf, interrupted, reachableChat, textsOf, timesIn } from "./chat.js";

const GO = { prompt: "Go.", promptId: "q1" };

test("a message neither renews nor ends the lease", async () => {
  const [chat, reply, start] = [reachableChat(), held("Lost."), Date.now()];
  const running = chat.run([reply.wait], GO);
  await reply.reached;
  setClock(start + 50_000);
  expect(await chat.steer("More.")).toBe(true);
  expect((await chat.run([], { prompt: "Me too." })).error.code).toBe("conflict");
  setClock(start + 65_000);
  expect([(await chat.load()).state, await chat.steer("Later.")]).toEqual(["unfinished", false]);
  await chat.run(["Done."], GO);
  reply.release();
  await running;
});

test("a sender whose append loses to the release reads again, and keeps nothing", async () => {
  const [chat, reply] = [reachableChat(), held("Done.")];
  const running = chat.run([reply.wait], GO);
  await reply.reached;
  const slow = interrupted(Boolean, () => (reply.release(), running), chat.store);
  expect(await steer(slow, "c", "More.")).toBe(false);
  expect(JSON.stringify(await chat.entries())).not.toContain("More.");
});

test("of ten senders at once, each reaches the model once", async () => {
  const chat = reachableChat();
  const texts = Array.from({ length: 10 }, (_, n) => `Note ${n}.`);
  const all = () => Promise.all(texts.map((text) => chat.steer(text)));
  const { requests } = await chat.run([after(all, [call("a", "look")]), "Done."], GO);
  expect(textsOf(requests[1]).slice(1).sort()).toEqual(texts);
});

test("a message whose append landed, though the store said that it failed, is kept once", async () => {
  const chat = reachableChat();
  const append = (...args) => chat.store.append(...args).then(() => Promise.reject(new Error("reset")));
  const send = async () => expect(await steer({ ...chat.store, append }, "c", "More.")).toBe(true);
  const { result } = await chat.run([after(send, "First."), "Second."], GO);
  expect(timesIn(result, "More.")).toBe(1);
});

test("under a lease of version 2, a sender writes nothing and rejects with conflict", async () => {
  const chat = reachableChat();
  const changes = [{ type: "question", promptId: "q1", content: [{ text: "Go." }], at: 1 }];
  await chat.store.append("c", 0, {
    version: 2,
    seq: 0,
    writer: "old",
    changes,
    leaseUntil: Date.now() + 60_000,
  });
  await expect(chat.stop()).rejects.toMatchObject({ code: "conflict" });
  await expect(chat.steer("More.")).rejects.toMatchObject({ code: "conflict" });
  expect(await chat.entries()).toHaveLength(1);
});

describe.each(BOTH_FORMS)("what a run of %s costs if nobody reaches it", (_, form) => {
  test.each([
    ["an answer", [[["Done."], GO]], 2],
    ["a step of calls", [[[[call("a", "look"), call("b", "look")], "Done."], GO]], 4],
    [
      "three steps of calls",
      [[[[call("a", "look")], [call("b", "look")], [call("c", "look")], "Done."], GO]],
      8,
    ],
    ["a pause", [[[[call("p", "pay")]], GO]], 2],
    [
      "a pause and its approval",
      [
        [[[call("p", "pay")]], GO],
        [["Paid."], { decisions: { p: APPROVED } }],
      ],
      6,
    ],
  ])("%s takes as many appends as it did with no inbox", async (_, runs, appends) => {
    const chat = reachableChat(form, { store: metered(memoryStore()) });
    for (const [script, options] of runs) await chat.run(script, options);
    expect(chat.store.take().appends).toBe(appends);
  });
});

describe("a run that waits", () => {
  async function costOfWaiting(store) {
    const chat = reachableChat(undefined, { store: metered(store) });
    await chat.run(["Hello."], { prompt: "Hi." });
    let cost;
    chat.look.run.mockImplementation(async () => {
      const start = performance.now();
      chat.store.take();
      await delay(2200);
      cost = { ...chat.store.take(), seconds: Math.ceil((performance.now() - start) / 1000) };
    });
    await chat.run([[call("a", "look")], "Done."], GO);
    const { read } = (await chat.store.load("c", { last: 1 }), chat.store.take());
    await delay(1100);
    return { ...cost, read: cost.read / read, loadsAfterwards: chat.store.take().loads };
  }

  test("makes at most one small read a second, and none if the store ignores ranges", async () => {
    const [ranged, whole] = await Promise.all([memoryStore(), wholeOnly(memoryStore())].map(costOfWaiting));
    expect(ranged.loads).toBeGreaterThan(0);
    expect(ranged.loads).toBeLessThanOrEqual(ranged.seconds);
    expect(ranged.read).toBeLessThanOrEqual(2 * ranged.loads);
    expect(ranged).toMatchObject({ appends: 0, loadsAfterwards: 0 });
    expect(whole).toMatchObject({ loads: 0, appends: 0, loadsAfterwards: 0 });
  });
});

describe("saveDrafts", () => {
  const SLOW = { content: "one two six ten ".repeat(2), chunkSize: 4, paceMs: 200 };

  test("lets a follower see the text so far, which the reply then replaces", async () => {
    const chat = reachableChat(streamed);
    const follower = followConversation(chat.store, "c");
    const running = chat.run([{ ...SLOW, paceMs: 300 }], { ...GO, saveDrafts: () => true });
    const read = () => follower.refresh().then(() => follower.exchange());
    let seen;
    await until(async () => (seen = await read())?.draftText || seen?.state === "answered");
    expect(seen).toMatchObject({ state: "running", draftText: expect.stringMatching(/^one/) });
    await running;
    const { state, draftText, stoppedText } = await read();
    expect([state, draftText, stoppedText]).toEqual(["answered", undefined, undefined]);
  });

  test("saves nothing while it is false, or under an asynchronous guardrail", async () => {
    async function savedWith(options) {
      const chat = reachableChat(streamed);
      expect((await chat.run([SLOW], { ...GO, ...options })).result.status).toBe("done");
      return (await chat.entries()).flatMap(changesOf);
    }
    const options = [
      {},
      { saveDrafts: () => false },
      { saveDrafts: () => true, guardrailConfig: ASYNC_GUARDRAIL },
    ];
    expect((await Promise.all(options.map(savedWith))).flat()).not.toContain("draft");
  });
});
