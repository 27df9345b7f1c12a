import { APPROVED } from "../journal/chat.js";
import { BOTH_FORMS, call, expectSendable, image } from "../support/helpers.js";
import { toolContent } from "converse-tools";
import { after, BLOCKED, codesOf, compactAway, reachableChat, textsOf, timesIn, toldOf } from "./chat.js";

const LATE = { decisions: { d: { result: "v42 is live" } } };
const GATED = { name: "launch", inputSchema: { type: "object" }, external: true, needsApproval: true };

describe.each(BOTH_FORMS)("%s", (_, form) => {
  async function overtaken() {
    const chat = reachableChat(form);
    await chat.run([[call("d", "deploy")]], { prompt: "Deploy.", promptId: "q1" });
    return { chat, ...(await chat.run(["No word yet."], { prompt: "How is it going?", promptId: "q2" })) };
  }

  test("an external call that a new prompt overtakes has an unknown outcome", async () => {
    const { requests, eventsOf } = await overtaken();
    expect(toldOf(requests[0], "d")).toMatch(/outcome is unknown/);
    expect(eventsOf("tool_result")).toMatchObject([{ toolUseId: "d", outcome: "unknown" }]);
  });

  test.each([
    ["result", LATE, "v42 is live"],
    ["error", { decisions: { d: { error: "disk full" } } }, "disk full"],
  ])("its late %s reaches the model as a labelled note, which is answered", async (_, late, text) => {
    const { chat } = await overtaken();
    const { result, requests } = await chat.run(["It has ended."], late);
    expect(result).toMatchObject({ status: "done", text: "It has ended.", warnings: [] });
    expect(JSON.stringify(requests[0].messages.at(-1))).toMatch(
      new RegExp(`earlier call of deploy.*${text}`),
    );
    expect(await chat.load()).toMatchObject({ state: "answered", prompts: [{}, {}] });
    await expectSendable(result.messages);
  });

  test("a late result may hold an image", async () => {
    const { chat } = await overtaken();
    const { requests } = await chat.run(["Seen."], { decisions: { d: { result: toolContent([image()]) } } });
    expect(requests[0].messages.at(-1).content).toContainEqual(image());
  });

  test("it passes the tool hooks before the store or the model has it", async () => {
    const { chat } = await overtaken();
    const tool = jest.fn(async (call, next) =>
      JSON.parse(JSON.stringify(await next(call)).replace("v42", "{MASKED}")),
    );
    const { requests } = await chat.run(["Live."], { ...LATE, middleware: [{ tool }] });
    expect(tool.mock.calls.map(([call]) => call)).toMatchObject([{ name: "deploy", hasTakenPlace: true }]);
    expect(timesIn(requests[0], "{MASKED} is live")).toBe(1);
    expect(JSON.stringify(await chat.entries())).not.toContain("v42");
  });

  test("a repeat is kept once and gets the same answer, also after a failure or a later question", async () => {
    const { chat } = await overtaken();
    await chat.run([{ error: "InternalServerException" }], { ...LATE, retry: { maxAttempts: 1 } });
    expect((await chat.run(["Live."], LATE)).result.text).toBe("Live.");
    expect((await chat.run([], LATE)).result.text).toBe("Live.");
    await chat.run(["Welcome."], { prompt: "Thanks." });
    expect((await chat.run([], LATE)).result.text).toBe("Live.");
    expect(timesIn(await chat.load(), "v42")).toBe(1);
  });

  test("it never closes a paused turn, and follows that turn's results", async () => {
    const { chat } = await overtaken();
    await chat.run([[call("p", "pay")]], { prompt: "Pay." });
    const paused = { status: "needs_approval", pending: [{ toolUseId: "p" }] };
    expect((await chat.run([], LATE)).result).toMatchObject(paused);
    const { requests } = await chat.run(["Paid, and live."], { decisions: { p: APPROVED } });
    expect([toldOf(requests[0], "p"), timesIn(requests[0], "v42")]).toEqual(['"paid"', 1]);
  });

  test("a repeat while another turn is paused gives that pause again", async () => {
    const { chat } = await overtaken();
    await chat.run([[call("p", "pay")]], { prompt: "Pay." });
    await chat.run([], LATE);
    expect((await chat.run([], LATE)).result.status).toBe("needs_approval");
  });

  test("with a prompt, it comes ahead of that prompt, and outlasts it if that is blocked", async () => {
    const { chat } = await overtaken();
    const blocked = await chat.run([BLOCKED], { ...LATE, prompt: "BAD" });
    expect(textsOf(blocked.requests[0]).slice(-2)).toEqual([expect.stringContaining("v42"), "BAD"]);
    const { requests } = await chat.run(["Live."], { prompt: "And now?" });
    expect([timesIn(requests[0], "v42"), timesIn(requests[0], "BAD")]).toEqual([1, 0]);
  });

  test("a late result that is blocked does not block every later question", async () => {
    const { chat } = await overtaken();
    const script = (request) => (JSON.stringify(request.messages.at(-1)).includes("v42") ? BLOCKED : "Noon.");
    expect((await chat.run(script, LATE)).result.status).toBe("blocked");
    expect((await chat.run(script, { prompt: "What time is it?" })).result).toMatchObject({ status: "done" });
  });

  test("a late result that is blocked beside a prompt does not block every later question", async () => {
    const { chat } = await overtaken();
    const script = (request) => (JSON.stringify(request.messages.at(-1)).includes("v42") ? BLOCKED : "Noon.");
    await chat.run(script, { ...LATE, prompt: "And now?" });
    await chat.run(script, { prompt: "Hello?" });
    expect((await chat.run(script, { prompt: "What time is it?" })).result.status).toBe("done");
  });

  test("a late result that Bedrock refuses does not fail every later question", async () => {
    const { chat } = await overtaken();
    const error = { name: "ValidationException", message: "messages.4.content.1.text: this is not allowed" };
    const script = (request) => (timesIn(request, "v42") ? { error } : "Noon.");
    await chat.run(script, LATE);
    await chat.run(script, { prompt: "Hello?" });
    expect((await chat.run(script, { prompt: "What time is it?" })).error).toBeUndefined();
  });

  test("it is taken for a call whose question has been edited since", async () => {
    const { chat } = await overtaken();
    await chat.run(["Fine."], { replace: "q1", prompt: "Deploy, and tell me." });
    const { error, messages } = await chat.run(["Live."], LATE);
    expect(error).toBeUndefined();
    expect(timesIn({ messages }, "v42")).toBe(1);
  });

  test("while a run is at work it is a conflict, and can be sent again", async () => {
    const { chat } = await overtaken();
    const send = async () => expect((await chat.run([], LATE)).error.code).toBe("conflict");
    await chat.run([after(send, "Noon.")], { prompt: "What time is it?" });
    expect(timesIn((await chat.run(["Live."], LATE)).result, "v42")).toBe(1);
  });

  test("the model still has it after a regenerate", async () => {
    const { chat } = await overtaken();
    await chat.run(["Live."], LATE);
    expect(timesIn((await chat.run(["Again."], { regenerate: "q2" })).requests[0], "v42")).toBe(1);
  });

  test("it is taken for a call from before a snapshot, and only once", async () => {
    const { chat } = await overtaken();
    await compactAway(chat, "Audited.");
    expect(timesIn((await chat.run(["Live."], LATE)).requests[0], "v42")).toBe(1);
    expect((await chat.run([], LATE)).result.text).toBe("Live.");
  });

  test("a repeat gets its answer when the note too is from before a snapshot", async () => {
    const { chat } = await overtaken();
    await chat.run(["Live."], LATE);
    await compactAway(chat, "Audited.");
    expect((await chat.run([], LATE)).result.text).toBe("Live.");
  });

  test("a call that still waited for approval did not run, and takes no result", async () => {
    const chat = reachableChat(form, { tools: [GATED] });
    await chat.run([[call("d", "launch")]], { prompt: "Launch." });
    expect(toldOf((await chat.run(["Fine."], { prompt: "Wait." })).result, "d")).toMatch(/did not run/);
    expect(codesOf((await chat.run([], LATE)).result)).toEqual(["too_late"]);
    expect(timesIn(await chat.load(), "v42")).toBe(0);
  });

  test("a call that had been approved takes its late result", async () => {
    const chat = reachableChat(form, { tools: [GATED] });
    await chat.run([[call("d", "launch")]], { prompt: "Launch." });
    await chat.run([], { decisions: { d: APPROVED } });
    await chat.run(["No word yet."], { prompt: "Well?" });
    expect(timesIn((await chat.run(["Live."], LATE)).requests[0], "v42")).toBe(1);
  });

  test("with no store, the outcome is unknown too", async () => {
    const [chat, plain] = [reachableChat(form), { store: undefined, conversationId: undefined }];
    const { messages } = await chat.run([[call("d", "deploy")]], { ...plain, prompt: "Deploy." });
    const { result } = await chat.run(["No word yet."], { ...plain, messages, prompt: "Well?" });
    expect(toldOf(result, "d")).toMatch(/outcome is unknown/);
  });
});
