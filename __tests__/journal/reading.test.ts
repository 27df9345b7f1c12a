import { importMessages, loadMessages } from "converse-tools";
import { assistant, call, image, result, resultsIn, said, user } from "../support/helpers.js";
import { APPROVED, storedChat, textsIn, throttled } from "./chat.js";

describe("loadConversation", () => {
  test("an unknown id is empty", async () => {
    expect(await storedChat().load()).toEqual({ state: "empty", messages: [], pending: [], prompts: [] });
  });

  test.each([
    ["an answer", "answered", ["Hello."], {}],
    ["a cut answer", "answered", [{ content: "Half", stopReason: "max_tokens" }], {}],
    ["a pause", "paused", [[call("p", "pay")]], {}],
    ["an error", "unfinished", throttled, {}],
    ["a limit", "unfinished", [[call("a", "look")]], { maxSteps: 1 }],
    ["a refused first prompt", "empty", () => ({ error: "ValidationException" }), {}],
  ])("after %s the state is %s", async (_, state, script, options) => {
    const chat = storedChat();
    await chat.run(script, { prompt: "Hi.", ...options });
    expect((await chat.load()).state).toBe(state);
  });

  test("while an approved tool works, the state is running and nothing is pending", async () => {
    const chat = storedChat();
    let seen;
    chat.pay.run.mockImplementation(async () => void (seen = await chat.load()));
    await chat.run([[call("p", "pay")]], { prompt: "Pay." });
    await chat.run(["Paid."], { decisions: { p: APPROVED } });
    expect(seen).toMatchObject({ state: "running", pending: [] });
  });

  test("pending has only the calls that wait, with no toolbox at hand", async () => {
    const chat = storedChat();
    await chat.run([[call("a", "look"), call("p", "pay", { n: 5 })]], { prompt: "Pay." });
    expect((await chat.load()).pending).toEqual([
      { toolUseId: "p", name: "pay", input: { n: 5 }, waitsFor: "approval" },
    ]);
  });

  test("prompts gives each question's id, place and time", async () => {
    const chat = storedChat();
    const now = expect.closeTo(Date.now(), -6);
    await chat.run([[call("a", "look")], "Seen."], { prompt: "Look.", promptId: "q1" });
    await chat.run(["Goodbye."], { prompt: "Bye.", promptId: "q2" });
    expect((await chat.load()).prompts).toEqual([
      { promptId: "q1", index: 0, at: now },
      { promptId: "q2", index: 4, at: now },
    ]);
  });

  test("a question that shares its message with results is found at its index", async () => {
    const chat = storedChat();
    await chat.run([[call("p", "pay")]], { prompt: "Pay." });
    await chat.run(["Cancelled."], { prompt: "Never mind." });
    const { messages, prompts } = await chat.load();
    expect(prompts.map(({ index }) => textsIn([messages[index]]))).toEqual([["Pay."], ["Never mind."]]);
  });

  test("a refused prompt is withdrawn by a later entry", async () => {
    const chat = storedChat();
    await chat.run(["Hello."], { prompt: "Hi." });
    const before = await chat.load();
    await chat.run(() => ({ error: "ValidationException" }), { prompt: "Refused." });
    expect(await chat.load()).toEqual(before);
    expect(JSON.stringify(await chat.entries())).toContain("Refused.");
  });

  test.each([
    ["an object", { shape: "cube" }],
    ["keys that look like the stored form's tags", { $bytes: "not bytes", $bigint: "x", version: 9 }],
    ["a string", "cube"],
  ])("a reply with an unknown kind of block that holds %s opens again", async (_, hologram) => {
    const chat = storedChat();
    const message = { role: "assistant", content: [{ hologram }, { text: "A cube." }] };
    const body = JSON.stringify({ output: { message }, stopReason: "end_turn" });
    await chat.run([{ body }], { prompt: "Draw." });
    expect((await chat.load()).messages[1]).toEqual(
      assistant({ $unknown: ["hologram", hologram] }, "A cube."),
    );
    expect((await chat.run(["A ball."], { prompt: "Another." })).result?.text).toBe("A ball.");
  });
});

describe("importMessages", () => {
  const history = [
    user("See.", image()),
    assistant(call("a", "look")),
    user(result("a", "1")),
    assistant("Seen."),
    user("Thanks."),
    assistant("Welcome."),
  ];

  async function imported(messages = history) {
    const chat = storedChat();
    await importMessages(chat.store, "c", messages);
    return chat;
  }

  test("the history reads back whole, with an id for each question", async () => {
    expect(await (await imported()).load()).toMatchObject({
      state: "answered",
      messages: history,
      prompts: [
        { promptId: expect.any(String), index: 0 },
        { promptId: expect.any(String), index: 4 },
      ],
    });
  });

  test("the conversation goes on from it", async () => {
    const { messages } = await (await imported()).run(["Goodbye."], { prompt: "Bye." });
    expect(messages).toEqual([...history, user("Bye."), assistant("Goodbye.")]);
  });

  test("an imported question can be answered anew", async () => {
    const chat = await imported();
    const [{ promptId }] = (await chat.load()).prompts;
    const { messages } = await chat.run(["I saw it."], { regenerate: promptId });
    expect(messages).toEqual([...history.slice(0, 3), assistant("I saw it.")]);
  });

  test("an imported paused turn runs on its decision", async () => {
    const chat = await imported([user("Pay."), assistant(call("p", "pay"))]);
    const { messages } = await chat.run(["Paid."], { decisions: { p: APPROVED } });
    expect(resultsIn(messages).map(said)).toEqual(['"paid"']);
  });

  test("an imported open call that nobody decides never runs, since it may have run elsewhere", async () => {
    const chat = await imported([user("Refund it."), assistant(call("r", "refund"))]);
    await chat.run(["Not sure."]);
    expect(chat.refund.run).not.toHaveBeenCalled();
  });

  test("it rejects with conflict unless the conversation is empty", async () => {
    const { store } = await imported();
    await expect(importMessages(store, "c", [user("Other.")])).rejects.toMatchObject({ code: "conflict" });
    expect(await loadMessages(store, "c")).toEqual(history);
  });

  test("of two imports at once, one wins", async () => {
    const { store } = storedChat();
    const outcomes = await Promise.allSettled([1, 2].map(() => importMessages(store, "c", history)));
    expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(["conflict"]);
  });

  test.each([["text"], [[{ role: "user", content: 5 }]]])(
    "%j is refused, and nothing is written",
    async (messages) => {
      const chat = storedChat();
      await expect(importMessages(chat.store, "c", messages)).rejects.toMatchObject({
        code: "invalid_request",
      });
      expect(await chat.entries()).toEqual([]);
    },
  );
});
