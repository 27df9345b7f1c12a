import { memoryStore, runConversation, stopRun, streamConversation } from "converse-tools";
import { APPROVED, held, outlastLease } from "../journal/chat.js";
import { wholeOnly } from "../old-chats/stores.js";
import {
  assistant,
  BOTH_FORMS,
  call,
  endpoint,
  expectSendable,
  streamed,
  until,
  user,
} from "../support/helpers.js";
import {
  after,
  ASYNC_GUARDRAIL,
  BLOCKED,
  changesOf,
  interrupted,
  isRelease,
  reachableChat,
  STALLS,
  textsOf,
  toldOf,
} from "./chat.js";

const EMAIL = { prompt: "Email all customers.", promptId: "q1" };
const TIME = { prompt: "What time is it?", promptId: "q2" };
const MARK = expect.stringMatching(/^\[The user stopped/);

describe.each(BOTH_FORMS)("%s", (_, form) => {
  async function stoppedInTool(chat = reachableChat(form)) {
    chat.look.run.mockImplementationOnce(after(chat.stop, "seen"));
    return { chat, ...(await chat.run([[call("a", "look")]], EMAIL)) };
  }

  test("a stop cancels the model call, and the same promptId goes on with no mark", async () => {
    const chat = reachableChat(form);
    let wasAtWork;
    const stop = async () => (wasAtWork = await chat.stop());
    const { result } = await chat.run([after(stop, { stallMs: Infinity })], EMAIL);
    expect([wasAtWork, result.status, result.partialText]).toEqual([true, "cancelled", undefined]);
    expect((await chat.load()).state).toBe("unfinished");

    const again = await chat.run(["Sent."], EMAIL);
    expect(again.messages).toEqual([user(EMAIL.prompt), assistant("Sent.")]);
  });

  test("no call starts after a stop", async () => {
    const chat = reachableChat(form);
    const { result } = await chat.run([after(chat.stop, [call("a", "email")])], EMAIL);
    expect(result.status).toBe("cancelled");
    expect(chat.email.run).not.toHaveBeenCalled();
    expect(toldOf(result, "a")).toMatch(/did not run/);
    await expectSendable(result.messages);
  });

  test.each([
    ["reads ranges", memoryStore],
    ["ignores ranges", () => wholeOnly(memoryStore())],
  ])("with a store that %s, a call that has started finishes, and is not run again", async (_, makeStore) => {
    const { chat, result, requests } = await stoppedInTool(reachableChat(form, { store: makeStore() }));
    expect([result.status, toldOf(result, "a"), requests.length]).toEqual(["cancelled", '"seen"', 1]);
    expect((await chat.run(["Done."], { promptId: "q1" })).result.text).toBe("Done.");
    expect(chat.look.run).toHaveBeenCalledTimes(1);
  });

  describe("with an approved call that had not started", () => {
    async function stoppedBeforePaying() {
      const chat = reachableChat(form);
      await chat.run([[call("p", "pay")]], EMAIL);
      const store = interrupted((entry) => changesOf(entry).includes("claim"), chat.stop, chat.store);
      const { result } = await chat.run([], { decisions: { p: APPROVED }, store });
      expect(result.status).toBe("cancelled");
      expect(chat.pay.run).not.toHaveBeenCalled();
      return chat;
    }

    test("the conversation is paused, and the same promptId runs the call", async () => {
      const chat = await stoppedBeforePaying();
      expect(await chat.load()).toMatchObject({ state: "paused", pending: [{ toolUseId: "p" }] });
      expect((await chat.run(["Paid."], EMAIL)).result.text).toBe("Paid.");
      expect(chat.pay.run).toHaveBeenCalledTimes(1);
    });

    test("a new question closes the call", async () => {
      const chat = await stoppedBeforePaying();
      const { requests } = await chat.run(["Noon."], TIME);
      expect(toldOf(requests[0], "p")).toMatch(/did not run/);
      expect(textsOf(requests[0])).toEqual([EMAIL.prompt, MARK, TIME.prompt]);
      expect(chat.pay.run).not.toHaveBeenCalled();
    });
  });

  test("with a promptId, it stops only the run for that question", async () => {
    const chat = reachableChat(form);
    await chat.run(["Sent."], EMAIL);
    const answers = [];
    const stop = (promptId) => async () => answers.push(await chat.stop({ promptId }));
    const script = [after(stop("q1"), [call("a", "look")]), after(stop("q2"), [call("b", "email")])];
    const { result } = await chat.run(script, TIME);
    expect([answers, result.status]).toEqual([[false, true], "cancelled"]);
    expect(chat.look.run).toHaveBeenCalledTimes(1);
    expect(chat.email.run).not.toHaveBeenCalled();
  });

  test("a stop that lands as the run releases changes neither its answer nor the next run", async () => {
    const chat = reachableChat(form, { store: interrupted(isRelease, () => chat.stop()) });
    expect((await chat.run(["Sent."], EMAIL)).result.text).toBe("Sent.");
    expect((await chat.load()).state).toBe("answered");
    const { result } = await chat.run([[call("a", "look")], "Noon."], TIME);
    expect(textsOf(result)).toEqual([EMAIL.prompt, "Sent.", TIME.prompt, "Noon."]);
  });

  test("the next question is sent apart from the stopped one, which is marked", async () => {
    const { chat } = await stoppedInTool();
    const { requests } = await chat.run(["Noon."], TIME);
    expect(requests[0].messages.slice(-2)).toEqual([assistant({ text: MARK }), user(TIME.prompt)]);
    expect(await chat.exchanges()).toMatchObject([
      { state: "unfinished", replies: [{}] },
      { state: "answered" },
    ]);
  });

  test("if the next question is blocked, the stopped one can still go on", async () => {
    const { chat } = await stoppedInTool();
    await chat.run([BLOCKED], TIME);
    expect(textsOf((await chat.run(["Sent."], EMAIL)).result)).toEqual([EMAIL.prompt, "Sent."]);
  });

  test("a stopped question that is regenerated has no mark", async () => {
    const { chat } = await stoppedInTool();
    await chat.run(["Noon."], TIME);
    const { result } = await chat.run(["Sent."], { regenerate: "q1" });
    expect(textsOf(result)).toEqual([EMAIL.prompt, "Sent."]);
  });

  test("a second stop of the same question, after it has gone on, is marked too", async () => {
    const { chat } = await stoppedInTool();
    await chat.run([after(chat.stop, [call("b", "email")])], EMAIL);
    const { requests } = await chat.run(["Noon."], TIME);
    expect(textsOf(requests[0])).toEqual([EMAIL.prompt, MARK, TIME.prompt]);
  });
});

test("with no run at work, a stop gives false and writes nothing", async () => {
  const chat = reachableChat();
  expect([await chat.stop(), await chat.entries()]).toEqual([false, []]);
  await chat.run(["Sent."], EMAIL);
  const before = await chat.entries();
  expect([await chat.stop(), await chat.stop({ promptId: "q1" })]).toEqual([false, false]);
  expect(await chat.entries()).toEqual(before);
});

test("a stop for a run that has died does not stop the run that takes over", async () => {
  const [chat, reply] = [reachableChat(), held("Lost.")];
  const frozen = chat.run([reply.wait], { ...EMAIL, store: wholeOnly(chat.store) });
  await reply.reached;
  expect(await chat.stop()).toBe(true);
  outlastLease();
  expect(await chat.stop()).toBe(false);
  expect((await chat.run([[call("a", "look")], "Sent."], EMAIL)).result.text).toBe("Sent.");
  reply.release();
  await frozen;
});

test("a call at work is not aborted when the run finds a stop, and the call after it never starts", async () => {
  const chat = reachableChat();
  let looks = 0;
  const store = { ...chat.store, load: (...args) => chat.store.load(...args).finally(() => looks++) };
  chat.look.run.mockImplementation(async (_, { signal }) => {
    await chat.stop();
    const before = looks;
    await until(() => looks > before);
    return signal.aborted ? "aborted" : "seen";
  });
  const { result } = await chat.run([[call("a", "look"), call("b", "email")]], { ...EMAIL, store });
  expect([result.status, toldOf(result, "a")]).toEqual(["cancelled", '"seen"']);
  expect(chat.email.run).not.toHaveBeenCalled();
});

test.each([[""], [undefined], [7]])("the conversationId %p is an invalid_request", async (id) => {
  await expect(stopRun(memoryStore(), id)).rejects.toMatchObject({ code: "invalid_request" });
});

describe("a stream that has text so far", () => {
  const stopAtText = (chat, more = {}) =>
    chat.run([STALLS], { ...EMAIL, ...more, onEvent: ({ type }) => type === "text" && chat.stop() });
  async function leaveAtText(chat, more = {}) {
    const { options } = await endpoint([STALLS]);
    for await (const { type } of streamConversation({ ...options, ...chat.options, ...EMAIL, ...more }))
      if (type === "text") break;
  }
  const shownNext = async (chat) => textsOf((await chat.run(["Noon."], TIME)).requests[0]);
  const TEXT_AND_MARK = [EMAIL.prompt, expect.stringMatching(/^So far\s+\[The user stopped/), TIME.prompt];

  test("gives it as partialText when it is stopped, and the next question shows it to the model", async () => {
    const chat = reachableChat(streamed);
    expect((await stopAtText(chat)).result).toMatchObject({ status: "cancelled", partialText: "So far" });
    expect(await shownNext(chat)).toEqual(TEXT_AND_MARK);
    expect((await chat.exchanges())[0]).toMatchObject({ stoppedText: "So far", replies: [] });
  });

  test("is marked in the same way when its reader leaves", async () => {
    const chat = reachableChat(streamed);
    await leaveAtText(chat);
    expect(await shownNext(chat)).toEqual(TEXT_AND_MARK);
  });

  test.each([
    ["is stopped", stopAtText],
    ["is left", leaveAtText],
  ])("has the mark alone if it %s under an asynchronous guardrail", async (_, end) => {
    const chat = reachableChat(streamed);
    await end(chat, { guardrailConfig: ASYNC_GUARDRAIL });
    expect(await shownNext(chat)).toEqual([EMAIL.prompt, MARK, TIME.prompt]);
    expect(JSON.stringify(await chat.entries())).not.toContain("So far");
  });

  test("is not shown to the model if an earlier release stored the stop", async () => {
    const chat = reachableChat(runConversation);
    const changes = [
      { type: "question", promptId: "q1", content: [{ text: EMAIL.prompt }], at: 1 },
      { type: "stopped", text: "So far" },
    ];
    await chat.store.append("c", 0, { version: 2, seq: 0, writer: "old", changes });
    expect(await shownNext(chat)).toEqual([EMAIL.prompt, TIME.prompt]);
  });
});
