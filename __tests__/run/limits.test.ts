import { createToolbox, memoryStore } from "converse-tools";
import {
  assistant,
  BOTH_FORMS,
  call,
  endpoint,
  expectSendable,
  gate,
  NOVA,
  play,
  resultsIn,
  said,
  thought,
  tool,
} from "../support/helpers.js";

const spending = (tokens, content) => ({ content, usage: { inputTokens: tokens, outputTokens: 0 } });
const stored = () => ({ store: memoryStore(), conversationId: "c", promptId: "q" });

describe.each(BOTH_FORMS)("%s", (_, run) => {
  async function delegating(script, options = {}, tools = [tool("look")]) {
    const { options: own, requests } = await endpoint(script);
    const ask = tool("ask", async (_, parent) => {
      const toolbox = createToolbox(tools);
      return (await run({ ...own, modelId: NOVA, toolbox, prompt: "Find out.", parent, ...options })).status;
    });
    return { toolbox: createToolbox([ask]), subRequests: requests };
  }

  test("a sub-agent draws on its parent's budget, and counts in its usage", async () => {
    const { toolbox, subRequests } = await delegating(() => spending(400, [call("l", "look")]));
    const { result, messages } = await play(run, [spending(200, [call("a", "ask")])], {
      toolbox,
      tokenBudget: 1000,
    });
    expect(subRequests).toHaveLength(2);
    expect(said(resultsIn(messages)[0])).toBe('"token_budget"');
    expect(result).toMatchObject({
      status: "token_budget",
      steps: 1,
      usage: { totalTokens: 1000 },
      usageByModel: { [NOVA]: { totalTokens: 800 } },
    });
  });

  test("a sub-agent that fails has still spent its tokens", async () => {
    const { toolbox } = await delegating([
      spending(400, [call("l", "look")]),
      { error: "AccessDeniedException" },
    ]);
    const { result } = await play(run, [spending(1, [call("a", "ask")]), spending(1, "Done.")], { toolbox });
    expect(result.usage.totalTokens).toBe(402);
  });

  test("its events are its tool's progress, and its pause is only a result", async () => {
    const { toolbox } = await delegating([[call("p", "pay")]], {}, [
      tool("pay", undefined, { needsApproval: true }),
    ]);
    const { result, eventsOf } = await play(run, [[call("a", "ask")], "Done."], { toolbox });
    expect(eventsOf("tool_progress").at(-1)).toMatchObject({
      name: "ask",
      data: { type: "end", result: { status: "needs_approval" } },
    });
    expect(result.status).toBe("done");
  });

  test("it shares its parent's deadline", async () => {
    const slow = tool("look", undefined, { timeoutMs: 600_000 });
    const { toolbox } = await delegating([[call("l", "look")]], {}, [slow]);
    const { messages } = await play(run, [[call("a", "ask")], "Done."], {
      toolbox,
      deadline: new Date(Date.now() + 60_000),
    });
    expect(said(resultsIn(messages)[0])).toBe('"deadline"');
    expect(slow.run).not.toHaveBeenCalled();
  });

  test("it shares its parent's signal", async () => {
    const [controller, cancelled] = [new AbortController(), gate()];
    const look = tool("look", (_, { signal }) => {
      signal.addEventListener("abort", cancelled.open);
      controller.abort();
    });
    const { toolbox, subRequests } = await delegating([[call("l", "look")], "Late."], {}, [look]);
    const { error } = await play(run, [[call("a", "ask")]], { toolbox, signal: controller.signal });
    await cancelled.opened;
    expect(error.code).toBe("aborted");
    expect(subRequests).toHaveLength(1);
  });

  test("stopWhen ends the run at the step that it chooses, with that step's results", async () => {
    const toolbox = createToolbox([tool("look"), tool("finish", () => 42)]);
    const stopWhen = jest.fn(({ results }) => results.some(({ name }) => name === "finish"));
    const { result, eventsOf } = await play(run, [[call("a", "look")], [call("b", "finish")]], {
      toolbox,
      stopWhen,
    });
    expect(result).toMatchObject({ status: "stopped", results: eventsOf("tool_result").slice(1) });
    expect(stopWhen.mock.calls.map(([{ step, messages }]) => [step, messages.length])).toEqual([
      [1, 3],
      [2, 5],
    ]);
    await expectSendable(result.messages);
  });

  test("a stopped run that is repeated stops again, and one with no prompt goes on", async () => {
    const { promptId, ...options } = {
      ...stored(),
      toolbox: createToolbox([tool("finish")]),
      stopWhen: () => true,
    };
    const first = await play(run, [[call("a", "finish")]], { ...options, promptId });
    expect((await play(run, [], { ...options, promptId })).result.results).toEqual(first.result.results);
    expect((await play(run, ["Done."], { ...options, prompt: undefined })).result.status).toBe("done");
  });

  test("a parent whose signal is replaced is still charged", async () => {
    const inner = await endpoint([spending(400, "Found.")]);
    const ask = tool("ask", async (_, given) => {
      await run({
        ...inner.options,
        prompt: "Find.",
        parent: { ...given, signal: new AbortController().signal },
      });
    });
    const { result } = await play(run, [spending(1, [call("a", "ask")]), spending(1, "Done.")], {
      toolbox: createToolbox([ask]),
    });
    expect(result.usage.totalTokens).toBe(402);
  });

  test("stopWhen sees all the results of a resumed turn, also one that an earlier run kept", async () => {
    const toolbox = createToolbox([{ name: "pick", inputSchema: { type: "object" }, external: true }]);
    const options = { ...stored(), toolbox, stopWhen: () => true };
    await play(run, [[call("a", "pick"), call("b", "pick")]], options);
    await play(run, [], { ...options, decisions: { b: { result: 2 } } });
    const { result } = await play(run, [], { ...options, decisions: { a: { result: 1 } } });
    expect(result.results.map(said)).toEqual(["1", "2"]);
  });

  test.each([
    ["max_steps", { maxSteps: 1 }],
    ["token_budget", { tokenBudget: 1 }],
  ])("at %s, lastAnswer asks once more, runs nothing, and keeps only the text", async (status, limit) => {
    const look = tool("look");
    const options = { ...stored(), toolbox: createToolbox([look]), lastAnswer: true, ...limit };
    const script = [[call("a", "look")], [thought("Hm.", "sig"), { text: "So far." }, call("b", "look")]];
    const { result, requests, messages } = await play(run, script, options);
    expect(result).toMatchObject({ status, partialText: "So far.", steps: 2 });
    expect(look.run).toHaveBeenCalledTimes(1);
    expect(requests[1].toolConfig).toEqual(requests[0].toolConfig);
    expect(JSON.stringify(requests[1].messages)).toContain("best answer");
    expect(JSON.stringify(messages)).not.toContain("best answer");
    expect(messages.at(-1)).toEqual(assistant("So far."));
    expect((await play(run, [], options)).result).toMatchObject({ status, partialText: "So far." });
  });

  test("a last answer with no text leaves the history as it was", async () => {
    const options = { toolbox: createToolbox([tool("look")]), lastAnswer: true, maxSteps: 1 };
    const { result } = await play(run, [[call("a", "look")], [call("b", "look")]], options);
    expect(result).toMatchObject({ status: "max_steps", partialText: "", messages: { length: 3 } });
  });
});
