import { createToolbox } from "converse-tools";
import { call, resultsIn, said } from "../support/helpers.js";
import { APPROVED, storedChat } from "./chat.js";

const REFUSED = { approved: false, reason: "too much" };
const idsOf = (pending) => pending.map(({ toolUseId }) => toolUseId);

async function pausedOnTwoPayments() {
  const chat = storedChat();
  const turn = [call("a", "look"), call("p1", "pay", { n: 1 }), call("p2", "pay", { n: 2 })];
  await chat.run([turn], { prompt: "Pay both." });
  return { ...chat, paid: () => chat.pay.run.mock.calls.map(([{ n }]) => n) };
}

test("a decision is kept, and its call is no longer pending", async () => {
  const chat = await pausedOnTwoPayments();
  const { result } = await chat.run([], { decisions: { p1: APPROVED } });
  expect(idsOf(result.pending)).toEqual(["p2"]);
  expect(await chat.load()).toMatchObject({ state: "paused", pending: result.pending });
});

test("nothing in the turn runs while a decision is missing", async () => {
  const chat = await pausedOnTwoPayments();
  await chat.run([], { decisions: { p1: APPROVED } });
  expect(chat.pay.run).not.toHaveBeenCalled();
  expect(chat.look.run).not.toHaveBeenCalled();
});

test("the turn runs once it has them all", async () => {
  const chat = await pausedOnTwoPayments();
  await chat.run([], { decisions: { p1: APPROVED } });
  await chat.run(["Paid."], { decisions: { p2: APPROVED } });
  expect(chat.paid()).toEqual([1, 2]);
});

test("a refusal replaces an approval whose call has not started", async () => {
  const chat = await pausedOnTwoPayments();
  await chat.run([], { decisions: { p1: APPROVED } });
  await chat.run([], { decisions: { p1: REFUSED } });
  const { messages } = await chat.run(["Paid one."], { decisions: { p2: APPROVED } });
  expect(chat.paid()).toEqual([2]);
  expect(said(resultsIn(messages)[1])).toMatch(/too much/);
});

test("an approval that is sent again does not undo the refusal that replaced it", async () => {
  const chat = await pausedOnTwoPayments();
  for (const p1 of [APPROVED, REFUSED, APPROVED]) await chat.run([], { decisions: { p1 } });
  await chat.run(["Paid one."], { decisions: { p2: APPROVED } });
  expect(chat.paid()).toEqual([2]);
});

test("edited input is kept with its decision", async () => {
  const chat = await pausedOnTwoPayments();
  await chat.run([], { decisions: { p1: { approved: true, input: { n: 7 } } } });
  await chat.run(["Paid."], { decisions: { p2: APPROVED } });
  expect(chat.paid()).toEqual([7, 2]);
});

test("an external result is kept until the approval beside it comes", async () => {
  const chat = storedChat();
  const toolbox = createToolbox([
    chat.pay,
    { name: "locate", inputSchema: { type: "object" }, external: true },
  ]);
  await chat.run([[call("l", "locate"), call("p", "pay")]], { prompt: "Pay here.", toolbox });
  await chat.run([], { toolbox, decisions: { l: { result: "Oslo" } } });
  const { messages } = await chat.run(["Paid."], { toolbox, decisions: { p: APPROVED } });
  expect(resultsIn(messages).map(said)).toEqual(['"Oslo"', '"paid"']);
});

test("a new prompt closes a turn that has only some of its decisions", async () => {
  const chat = await pausedOnTwoPayments();
  await chat.run([], { decisions: { p1: APPROVED } });
  await chat.run(["Cancelled."], { prompt: "Never mind." });
  await chat.run([], { decisions: { p2: APPROVED } });
  expect(chat.paid()).toEqual([]);
});

test("a repeated decision gives the answer that followed its call, not the newest", async () => {
  const chat = await pausedOnTwoPayments();
  const decisions = { p1: APPROVED, p2: APPROVED };
  await chat.run(["Paid."], { decisions });
  await chat.run(["Goodbye."], { prompt: "Bye." });
  expect((await chat.run([], { decisions })).result.text).toBe("Paid.");
});

describe("a resumed turn that is aborted after its first payment", () => {
  async function abortedHalfway() {
    const chat = await pausedOnTwoPayments();
    const controller = new AbortController();
    const abortAfterPayment = async (call, next) => {
      const part = await next(call);
      if (call.toolUseId === "p1") controller.abort();
      return part;
    };
    await chat.run([], {
      decisions: { p1: APPROVED, p2: APPROVED },
      toolbox: createToolbox([chat.look, chat.pay], { concurrency: 1 }),
      middleware: [{ tool: abortAfterPayment }],
      signal: controller.signal,
    });
    return chat;
  }

  test("it stays paused on the call that never started", async () => {
    const { state, pending } = await (await abortedHalfway()).load();
    expect(state).toBe("paused");
    expect(idsOf(pending)).toEqual(["p2"]);
  });

  test("the next run makes only the second payment, with no new decision", async () => {
    const chat = await abortedHalfway();
    const { messages } = await chat.run(["Paid."]);
    expect(chat.paid()).toEqual([1, 2]);
    expect(resultsIn(messages).map(said)).toEqual(['"seen"', '"paid"', '"paid"']);
  });

  test("the second payment can still be refused", async () => {
    const chat = await abortedHalfway();
    await chat.run(["Paid one."], { decisions: { p2: REFUSED } });
    expect(chat.paid()).toEqual([1]);
  });
});
