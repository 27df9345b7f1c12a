import { ConversationError } from "converse-tools";
import { assistant, BOTH_FORMS, call, resultsIn, user } from "../support/helpers.js";
import { APPROVED, aroundAppend, outlastLease, storedChat, textsIn, throttled } from "./chat.js";

/** A model that looks, refunds and answers, wherever the history stands. */
const agent = ({ messages }) =>
  [[call("a", "look")], [call("r", "refund")], "Refunded."][resultsIn(messages).length];

describe.each([
  ["with a promptId", { prompt: "Refund it.", promptId: "q" }],
  ["without a promptId", { prompt: "Refund it." }],
])("the same call again, %s", (_, question) => {
  async function expectRetryToFinish(chat, first, form?) {
    const last = first.error ? await chat.run(agent, question, form) : first;
    expect(last.result?.text).toBe("Refunded.");
    expect(textsIn((await chat.load()).messages)).toEqual(["Refund it.", "Refunded."]);
    expect(chat.look.run.mock.calls.length).toBeLessThanOrEqual(1);
    expect(chat.refund.run.mock.calls.length).toBeLessThanOrEqual(1);
  }

  describe.each(BOTH_FORMS)("%s", (_, form) => {
    test.each([0, 1, 2])("it finishes after model call %i failed", async (failing) => {
      const chat = storedChat();
      const script = (request, index) => (index >= failing ? throttled() : agent(request));
      await expectRetryToFinish(chat, await chat.run(script, question, form), form);
    });
  });

  describe.each([0, 1, 2, 3, 4, 5])("at append %i", (failing) => {
    test("it finishes after an abort", async () => {
      const chat = storedChat();
      const controller = new AbortController();
      const store = aroundAppend(chat.store, (write, _, seq) => {
        if (seq === failing) controller.abort();
        return write();
      });
      await expectRetryToFinish(
        chat,
        await chat.run(agent, { ...question, store, signal: controller.signal }),
      );
    });

    test("it finishes after the store was lost for the rest of the run", async () => {
      const chat = storedChat();
      const store = aroundAppend(chat.store, (write, _, seq) =>
        seq >= failing ? Promise.reject(new ConversationError("internal", "Down for good.")) : write(),
      );
      const first = await chat.run(agent, { ...question, store });
      outlastLease();
      await expectRetryToFinish(chat, first);
    });
  });
});

describe("promptId", () => {
  test("one is made up if it is left out, and the result has it", async () => {
    const chat = storedChat();
    const { result } = await chat.run(["Hello."], { prompt: "Hi." });
    expect((await chat.load()).prompts).toMatchObject([{ promptId: result.promptId }]);
  });

  test("the same id gives the answer that it got, and calls no model", async () => {
    const chat = storedChat();
    await chat.run(agent, { prompt: "Refund it.", promptId: "q" });
    const { result, requests } = await chat.run([], { prompt: "Refund it.", promptId: "q" });
    expect(result).toMatchObject({ status: "done", text: "Refunded.", promptId: "q" });
    expect(requests).toEqual([]);
  });

  test("an older id gives its own answer, not the newest", async () => {
    const chat = storedChat();
    await chat.run(["Four."], { prompt: "Two and two?", promptId: "q1" });
    await chat.run(["Six."], { prompt: "Three and three?", promptId: "q2" });
    const { result } = await chat.run([], { prompt: "Two and two?", promptId: "q1" });
    expect(result).toMatchObject({ text: "Four.", promptId: "q1" });
  });

  test("an older id leaves a later paused turn paused", async () => {
    const chat = storedChat();
    await chat.run(["Hello."], { prompt: "Hi.", promptId: "q1" });
    await chat.run([[call("p", "pay")]], { prompt: "Pay." });
    expect((await chat.run([], { prompt: "Hi.", promptId: "q1" })).result.text).toBe("Hello.");
    expect((await chat.load()).state).toBe("paused");
  });

  test("a cut answer is given again as cut", async () => {
    const chat = storedChat();
    const question = { prompt: "Hi.", promptId: "q" };
    await chat.run([{ content: "Half", stopReason: "max_tokens" }], question);
    expect((await chat.run([], question)).result).toMatchObject({
      status: "max_tokens",
      partialText: "Half",
    });
  });

  test("the same text under a new id is a new question", async () => {
    const chat = storedChat();
    await chat.run(throttled, { prompt: "Yes.", promptId: "q1" });
    await chat.run(["Noted."], { prompt: "Yes.", promptId: "q2" });
    expect((await chat.load()).prompts).toMatchObject([{ promptId: "q1" }, { promptId: "q2" }]);
  });

  test("the id of a withdrawn question can be used again", async () => {
    const chat = storedChat();
    await chat.run(() => ({ error: "ValidationException" }), { prompt: "Hi.", promptId: "q" });
    const { messages } = await chat.run(["Hello."], { prompt: "Hi.", promptId: "q" });
    expect(messages).toEqual([user("Hi."), assistant("Hello.")]);
  });

  test.each(["__proto__", "constructor"])("%s is an id like any other", async (promptId) => {
    const chat = storedChat();
    await chat.run(["Hello."], { prompt: "Hi.", promptId });
    expect((await chat.run([], { prompt: "Hi.", promptId })).result.text).toBe("Hello.");
  });

  test.each([[""], [7]])("%j is refused as an id", async (promptId) => {
    const { error } = await storedChat().run(["Hello."], { prompt: "Hi.", promptId });
    expect(error?.code).toBe("invalid_request");
  });
});

describe("without an id", () => {
  test("the same prompt leaves its paused turn paused", async () => {
    const chat = storedChat();
    const first = await chat.run([[call("p", "pay")]], { prompt: "Pay." });
    const again = await chat.run([], { prompt: "Pay." });
    expect(again.result).toMatchObject({ status: "needs_approval", messages: first.messages });
  });

  test("the same prompt is a new question once it has been answered", async () => {
    const chat = storedChat();
    await chat.run(["One."], { prompt: "Next." });
    const { messages } = await chat.run(["Two."], { prompt: "Next." });
    expect(textsIn(messages)).toEqual(["Next.", "One.", "Next.", "Two."]);
  });

  test("a prompt with a file is known again by its bytes", async () => {
    const chat = storedChat();
    const promptWith = (bytes) => [{ text: "See." }, { image: { format: "png", source: { bytes } } }];
    await chat.run(throttled, { prompt: promptWith(Buffer.of(1, 2)) });
    await chat.run(throttled, { prompt: promptWith(Buffer.of(1, 2)) });
    expect((await chat.load()).prompts).toHaveLength(1);
    await chat.run(throttled, { prompt: promptWith(Buffer.of(1, 3)) });
    expect((await chat.load()).prompts).toHaveLength(2);
  });

  test("a prompt that came with decisions is added once", async () => {
    const chat = storedChat();
    await chat.run([[call("p", "pay")]], { prompt: "Pay." });
    const options = { prompt: "And thanks.", decisions: { p: APPROVED } };
    await chat.run(throttled, options);
    const { messages } = await chat.run(["Paid."], options);
    expect(textsIn(messages)).toEqual(["Pay.", "And thanks.", "Paid."]);
    expect(chat.pay.run).toHaveBeenCalledTimes(1);
  });
});

describe("with no prompt", () => {
  test("an unanswered question is answered", async () => {
    const chat = storedChat();
    await chat.run(throttled, { prompt: "Hi." });
    expect((await chat.run(["Hello."])).messages).toEqual([user("Hi."), assistant("Hello.")]);
  });

  test("an empty conversation is an invalid_request", async () => {
    expect((await storedChat().run([])).error.code).toBe("invalid_request");
  });

  test.each([
    ["an answer", ["Hello."], { status: "done", text: "Hello." }],
    ["a pause", [[call("p", "pay")]], { status: "needs_approval" }],
    ["an error", throttled, { status: "max_steps" }],
  ])("maxSteps: 0 looks at a conversation after %s, and writes nothing", async (_, script, expected) => {
    const chat = storedChat();
    await chat.run(script, { prompt: "Hi." });
    const before = await chat.entries();
    expect((await chat.run([], { maxSteps: 0 })).result).toMatchObject(expected);
    expect(await chat.entries()).toEqual(before);
  });

  test("maxSteps: 0 is no error for an empty conversation", async () => {
    expect((await storedChat().run([], { maxSteps: 0 })).error).toBeUndefined();
  });

  test("maxSteps: 0 is no error while another run holds the lease", async () => {
    const chat = storedChat();
    let look;
    chat.refund.run.mockImplementation(async () => void (look = await chat.run([], { maxSteps: 0 })));
    await chat.run(agent, { prompt: "Refund it." });
    expect(look.error).toBeUndefined();
  });
});
