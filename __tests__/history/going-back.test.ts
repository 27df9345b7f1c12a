import { assistant, call, callsIn, result, user } from "../support/helpers.js";
import { APPROVED, storedChat, textsIn, throttled } from "../journal/chat.js";

/** Three answered questions. The second one, `q2`, led to a refund. */
async function chatWithRefund() {
  const chat = storedChat();
  await chat.run(["Hello."], { prompt: "Hi.", promptId: "q1" });
  await chat.run([[call("r", "refund", { order: 17 })], "Refunded."], {
    prompt: "Refund it.",
    promptId: "q2",
  });
  await chat.run(["Goodbye."], { prompt: "Bye.", promptId: "q3" });
  return chat;
}

const promptIds = async (chat) => (await chat.load()).prompts.map(({ promptId }) => promptId);
const textSent = ({ requests }) => textsIn(requests[0].messages).join("\n");

describe("regenerate", () => {
  test("it keeps the calls that ran for the question, and drops its answer and what came after", async () => {
    const chat = await chatWithRefund();
    const { messages } = await chat.run(["The money is on its way."], { regenerate: "q2" });
    expect(messages.slice(2)).toEqual([
      user("Refund it."),
      assistant(call("r", "refund", { order: 17 })),
      user(result("r", '"refunded"')),
      assistant("The money is on its way."),
    ]);
    expect((await chat.load()).messages).toEqual(messages);
    expect(chat.refund.run).toHaveBeenCalledTimes(1);
  });

  test("the model is told of calls that ran for later questions", async () => {
    const chat = await chatWithRefund();
    expect(textSent(await chat.run(["Hey."], { regenerate: "q1" }))).toMatch(/refund/);
  });

  test("the question keeps its id, and the later ones leave the list", async () => {
    const chat = await chatWithRefund();
    const { result } = await chat.run(["Again."], { regenerate: "q2" });
    expect(result.promptId).toBe("q2");
    expect(await promptIds(chat)).toEqual(["q1", "q2"]);
  });

  test("each regenerate of an answered question gives a new answer", async () => {
    const chat = await chatWithRefund();
    await chat.run(["Farewell."], { regenerate: "q3" });
    const { messages } = await chat.run(["So long."], { regenerate: "q3" });
    expect(messages.slice(-2)).toEqual([user("Bye."), assistant("So long.")]);
  });

  test("a refusal of the new request does not take the question away from its calls", async () => {
    const chat = await chatWithRefund();
    await chat.run(() => ({ error: "ValidationException" }), { regenerate: "q2" });
    expect(await promptIds(chat)).toEqual(["q1", "q2"]);
  });
});

describe("replace", () => {
  test("the new question takes the place of that one and of all after it", async () => {
    const chat = storedChat();
    for (const promptId of ["q1", "q2", "q3"]) await chat.run(["Yes."], { prompt: promptId, promptId });
    const { messages } = await chat.run(["No."], { replace: "q2", prompt: "Edited.", promptId: "q4" });
    expect(messages).toEqual([user("q1"), assistant("Yes."), user("Edited."), assistant("No.")]);
    expect(await promptIds(chat)).toEqual(["q1", "q4"]);
  });

  test("a note names the calls that ran in the part that goes", async () => {
    const chat = await chatWithRefund();
    const edited = await chat.run(["It was refunded already."], { replace: "q2", prompt: "Money back." });
    expect(callsIn(edited.messages)).toEqual([]);
    expect(textSent(edited)).toMatch(/refund/);
  });

  test("the note outlives a second edit", async () => {
    const chat = await chatWithRefund();
    await chat.run(["Done already."], { replace: "q2", prompt: "Money back.", promptId: "q4" });
    expect(textSent(await chat.run(["Yes."], { replace: "q4", prompt: "Money back, now." }))).toMatch(
      /refund/,
    );
  });

  test("the note outlives an edit that Bedrock refused", async () => {
    const chat = await chatWithRefund();
    await chat.run(() => ({ error: "ValidationException" }), { replace: "q2", prompt: "Refused." });
    const next = await chat.run(["Yes."], { prompt: "Money back." });
    expect(JSON.stringify(next.requests[0].messages)).toMatch(/refund/);
  });

  test("the note does not name a call that was refused", async () => {
    const chat = storedChat();
    await chat.run([[call("p", "pay")]], { prompt: "Settle it.", promptId: "q" });
    await chat.run(["Not settled."], { decisions: { p: { approved: false } } });
    expect(textSent(await chat.run(["Yes."], { replace: "q", prompt: "Edited." }))).toBe("Edited.");
  });

  test("the new question may keep the old one's id, also when it is sent again after an error", async () => {
    const chat = await chatWithRefund();
    const edit = { replace: "q3", promptId: "q3", prompt: "See you." };
    await chat.run((_, index) => (index === 0 ? [call("a", "look")] : throttled()), edit);
    const { messages } = await chat.run(["Later."], edit);
    expect(messages.slice(6)).toEqual([
      user("See you."),
      assistant(call("a", "look")),
      user(result("a", '"seen"')),
      assistant("Later."),
    ]);
  });

  test("the same edit with the same promptId gives the answer that it got", async () => {
    const chat = await chatWithRefund();
    const edit = { replace: "q3", promptId: "q4", prompt: "See you." };
    await chat.run(["Later."], edit);
    expect((await chat.run([], edit)).result?.text).toBe("Later.");
  });
});

describe.each([
  ["regenerate", (promptId) => ({ regenerate: promptId })],
  ["replace", (promptId) => ({ replace: promptId, prompt: "Edited." })],
])("going back with %s", (_, backTo) => {
  test("the log loses nothing", async () => {
    const chat = await chatWithRefund();
    const before = await chat.entries();
    await chat.run(["New."], backTo("q1"));
    expect((await chat.entries()).slice(0, before.length)).toEqual(before);
  });

  test("a new call does not get the id of one that went", async () => {
    const chat = await chatWithRefund();
    const { messages } = await chat.run([[call("r", "look")], "New."], backTo("q1"));
    expect(callsIn(messages)).toEqual([
      { toolUseId: expect.not.stringMatching(/^r$/), name: "look", input: {} },
    ]);
  });

  test("a pending call in the part that goes is void", async () => {
    const chat = storedChat();
    await chat.run([[call("p", "pay")]], { prompt: "Pay.", promptId: "q" });
    await chat.run([[call("p", "pay", { amount: 900 })]], backTo("q"));
    expect((await chat.run([], { decisions: { p: APPROVED } })).error?.code).toBe("invalid_request");
    expect(chat.pay.run).not.toHaveBeenCalled();
  });

  test("calling again after an error does not go back a second time", async () => {
    const chat = await chatWithRefund();
    await chat.run((_, index) => (index === 0 ? [call("a", "look")] : throttled()), backTo("q1"));
    const { messages } = await chat.run(["New."], backTo("q1"));
    expect(messages.slice(1)).toEqual([
      assistant(call("a", "look")),
      user(result("a", '"seen"')),
      assistant("New."),
    ]);
  });

  test("an unknown id is an invalid_request, and changes nothing", async () => {
    const chat = await chatWithRefund();
    const before = await chat.load();
    expect((await chat.run([], backTo("nobody"))).error.code).toBe("invalid_request");
    expect(await chat.load()).toEqual(before);
  });

  test("a question that has gone cannot be gone back to", async () => {
    const chat = await chatWithRefund();
    await chat.run(["New."], backTo("q1"));
    expect((await chat.run([], backTo("q3"))).error?.code).toBe("invalid_request");
  });

  test("it needs a store", async () => {
    const options = { ...backTo("q"), store: undefined, conversationId: undefined, messages: [user("Hi.")] };
    expect((await storedChat().run([], options)).error.code).toBe("invalid_request");
  });
});

test("a late retry of a question that has gone runs nothing twice", async () => {
  const chat = await chatWithRefund();
  await chat.run(["Hey."], { regenerate: "q1" });
  await chat.run([[call("s", "refund")], "Refunded."], { prompt: "Refund it.", promptId: "q2" });
  expect(chat.refund.run).toHaveBeenCalledTimes(1);
});

test.each([
  ["replace without a prompt", { replace: "q1" }],
  ["regenerate with a prompt", { regenerate: "q1", prompt: "More." }],
  ["both at once", { regenerate: "q1", replace: "q1", prompt: "More." }],
])("%s is an invalid_request", async (_, options) => {
  const chat = await chatWithRefund();
  expect((await chat.run(["New."], options)).error?.code).toBe("invalid_request");
});
