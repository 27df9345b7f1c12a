import { createToolbox, streamConversation } from "converse-tools";
import { call, delay, endpoint, resultsIn, said, user } from "../support/helpers.js";
import { held, storedChat } from "./chat.js";

/** Reads a stream up to its first event of this type, and leaves it open. */
async function readUntil(type, chat, script, options = {}) {
  const bedrock = await endpoint(script);
  const stream = streamConversation({
    ...bedrock.options,
    ...chat.options,
    prompt: "Refund it.",
    ...options,
  });
  let next;
  do next = await stream.next();
  while (!next.done && next.value.type !== type);
  return { stream, bedrock };
}

async function untilFree(chat) {
  while ((await chat.load()).state === "running") await delay(10);
}

const stalledAnswer = { content: "A long answer. ".repeat(9), midway: { afterEvents: 3, stallMs: Infinity } };

describe("a reader that leaves", () => {
  async function leaveDuringRefund(options = {}) {
    const chat = storedChat();
    const work = held("refunded");
    chat.refund.run.mockImplementation(work.wait);
    const toolbox = createToolbox([chat.refund, chat.look], { concurrency: 1 });
    const script = [[call("r", "refund"), call("a", "look")], "Refunded."];
    const { stream, bedrock } = await readUntil("tool_call", chat, script, { toolbox, ...options });
    await work.reached;
    return { chat, work, bedrock, left: stream.return() };
  }

  test("the model call is cancelled, and the question stays to be answered", async () => {
    const chat = storedChat();
    const { stream } = await readUntil("text", chat, [stalledAnswer]);
    await stream.return();
    expect(await chat.load()).toMatchObject({ state: "unfinished", messages: [user("Refund it.")] });
  });

  test("a tool that has started finishes, and return() resolves once its result is saved", async () => {
    const { chat, work, left } = await leaveDuringRefund();
    void delay(50).then(work.release);
    await left;
    expect(said(resultsIn((await chat.load()).messages)[0])).toBe('"refunded"');
  });

  test("no more calls start, and the model is not asked again", async () => {
    const { chat, work, left, bedrock } = await leaveDuringRefund();
    work.release();
    await left;
    expect(chat.look.run).not.toHaveBeenCalled();
    expect(bedrock.requests).toHaveLength(1);
  });

  test("the same prompt then goes on at once, with no second refund", async () => {
    const { chat, work, left } = await leaveDuringRefund();
    work.release();
    await left;
    expect((await chat.run(["Refunded."], { prompt: "Refund it." })).result?.text).toBe("Refunded.");
    expect(chat.refund.run).toHaveBeenCalledTimes(1);
  });

  test("the signal still cuts the tool short", async () => {
    const controller = new AbortController();
    const { chat, left } = await leaveDuringRefund({ signal: controller.signal });
    controller.abort();
    await left;
    expect(said(resultsIn((await chat.load()).messages)[0])).toMatch(/outcome is unknown/);
  });
});

describe("a reader that takes nothing for idleMs", () => {
  const timeouts = { idleMs: 200 };
  const script = [[{ text: "One moment." }, call("r", "refund")], "Refunded."];

  test("the conversation is freed, and no call starts", async () => {
    const chat = storedChat();
    await readUntil("text", chat, script, { timeouts });
    await untilFree(chat);
    expect(chat.refund.run).not.toHaveBeenCalled();
    expect((await chat.run(["Yes."], { prompt: "Free?" })).result?.text).toBe("Yes.");
  });

  test("if it comes back, it gets an error and not a silent end", async () => {
    const chat = storedChat();
    const { stream } = await readUntil("text", chat, script, { timeouts });
    await untilFree(chat);
    const drain = async () => {
      while (!(await stream.next()).done);
    };
    await expect(drain()).rejects.toMatchObject({ code: "aborted" });
  });

  test("a reader that waits for a slow tool is not idle", async () => {
    const chat = storedChat();
    chat.refund.run.mockImplementation(() => delay(500));
    await readUntil("end", chat, script, { timeouts });
    expect((await chat.load()).state).toBe("answered");
  });
});
