import { createToolbox, loadConversation, memoryStore, runConversation } from "converse-tools";
import { z } from "zod";
import { call, play, tool } from "../support/helpers.js";

let store, pay;
beforeEach(() => {
  store = memoryStore();
  pay = tool("pay", undefined, { needsApproval: true, timeoutMs: 30_000 });
});
const chat = (script, options) => {
  const toolbox = createToolbox([pay, { name: "pick", inputSchema: { type: "object" }, external: true }]);
  return play(runConversation, script, {
    store,
    conversationId: "c",
    toolbox,
    prompt: undefined,
    ...options,
  });
};
const ceiling = {
  async approval(calls, next) {
    const review = await next(calls);
    const refused = calls
      .filter(({ input }) => input.amount > 100)
      .map(({ toolUseId }) => [toolUseId, { approved: false }]);
    return { ...review, decisions: { ...review.decisions, ...Object.fromEntries(refused) } };
  },
};

test("what an approval hook refused at the pause stays refused", async () => {
  await chat([[call("a", "pay", { amount: 900 }), call("b", "pay", { amount: 5 })]], {
    prompt: "Pay.",
    middleware: [ceiling],
  });
  await chat(["Done."], {
    decisions: { a: { approved: true }, b: { approved: true } },
    middleware: [ceiling],
  });
  expect(pay.run.mock.calls.map(([input]) => input)).toEqual([{ amount: 5 }]);
});

test("an approval hook can refuse an edited input", async () => {
  await chat([[call("a", "pay", { amount: 5 })]], { prompt: "Pay.", middleware: [ceiling] });
  const { result } = await chat(["Done."], {
    decisions: { a: { approved: true, input: { amount: 900 } } },
    middleware: [ceiling],
  });
  expect(result.status).toBe("done");
  expect(pay.run).not.toHaveBeenCalled();
});

test("a question whose answer could not be checked is not added again", async () => {
  const output = z.object({}).refine(() => JSON.parse("{"));
  await chat(["{}"], { prompt: "Go.", output });
  await chat(["{}"], { prompt: "Go." });
  expect((await loadConversation(store, "c")).prompts).toHaveLength(1);
});

test("a regeneration that Bedrock refuses can be tried again", async () => {
  await chat(["First."], { prompt: "Go.", promptId: "p" });
  await chat(() => ({ error: { name: "ValidationException", message: "Input is too long" } }), {
    regenerate: "p",
  });
  expect((await chat(["Second."], { regenerate: "p" })).result.text).toBe("Second.");
});

test("an external result is kept although the approved call beside it has no time to start", async () => {
  await chat([[call("e", "pick"), call("a", "pay")]], { prompt: "Go." });
  const decisions = { e: { result: "Monday" }, a: { approved: true } };
  await chat([], { decisions, deadline: new Date(Date.now() + 5000) });
  expect((await loadConversation(store, "c")).pending).toMatchObject([{ toolUseId: "a" }]);
});

test("the note of a replaced question names the input that really ran", async () => {
  await chat([[call("a", "pay", { amount: 900 })]], { prompt: "Pay.", promptId: "p" });
  await chat(["Paid."], { decisions: { a: { approved: true, input: { amount: 7 } } } });
  const { requests } = await chat(["No."], { prompt: "Other.", replace: "p" });
  expect(requests[0].messages[0].content[0].text).toContain('pay {"amount":7}');
});

test("a look at an older promptId gives that question's answer", async () => {
  await chat(["One."], { prompt: "First.", promptId: "p" });
  await chat(["Two."], { prompt: "Second." });
  expect((await chat([], { promptId: "p", maxSteps: 0 })).result.text).toBe("One.");
});
