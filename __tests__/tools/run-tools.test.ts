import { runTools } from "converse-tools";
import { call, delay, never, result, said } from "../support/helpers.js";
import { answerOf } from "../support/results.js";

describe("dispatch", () => {
  test("results come in call order, whichever finishes first", async () => {
    const runTool = async (name, { n }) => (name === "slow" ? delay(20).then(() => ({ n })) : { n });
    const results = await runTools(
      [{ text: "Hm." }, call("ab3", "slow", { n: 1 }), call("po9", "fast", { n: 2 })],
      runTool,
    );
    expect(results).toEqual([result("ab3", '{"n":1}'), result("po9", '{"n":2}')]);
  });

  test("no parts, text and Bedrock's own calls give no results", async () => {
    const runTool = jest.fn();
    expect(await runTools(undefined, runTool)).toEqual([]);
    expect(
      await runTools(
        [{ text: "x" }, { toolUse: { ...call("a", "t").toolUse, type: "server_tool_use" } }],
        runTool,
      ),
    ).toEqual([]);
    expect(runTool).not.toHaveBeenCalled();
  });

  test("a tool gets its id, a signal, the context and an input of its own", async () => {
    const part = call("a", "t", { list: [1] });
    const runTool = jest.fn((_, input) => input.list.push(2));
    await runTools([part], runTool, { context: { user: 7 } });
    expect(runTool.mock.calls[0][2]).toEqual({
      toolUseId: "a",
      signal: expect.any(AbortSignal),
      context: { user: 7 },
      progress: expect.any(Function),
    });
    expect(part.toolUse.input).toEqual({ list: [1] });
  });

  test.each([
    "max_tokens",
    "model_context_window_exceeded",
    "guardrail_intervened",
    "content_filtered",
    "malformed_tool_use",
    "malformed_model_output",
  ])("nothing runs under %s", async (stopReason) => {
    const runTool = jest.fn();
    expect(said(await answerOf(runTool, { stopReason }))).toMatch(/^Error: The tool did not run/);
    expect(runTool).not.toHaveBeenCalled();
  });

  test.each([
    ['{"a":'],
    [null],
    [[1]],
    [{ id: 2 ** 53 + 2 }],
    [JSON.parse('{"id":1234567890123450001}')],
    [{ id: 9007199254740993n }],
  ])("a tool does not run on the input %p", async (input) => {
    const runTool = jest.fn();
    const [{ toolResult }] = await runTools([call("a", "t", input)], runTool);
    expect(said(toolResult)).toMatch(/did not run/);
    expect(runTool).not.toHaveBeenCalled();
  });

  test("a large number that has lost no digit runs", async () => {
    expect(await runTools([call("a", "t", { n: 6.022e23 })], (_, { n }) => n)).toEqual([
      result("a", "6.022e+23"),
    ]);
  });

  test.each([
    [undefined, 8],
    [3, 3],
    [1, 1],
  ])("with concurrency %p, %i calls run at once", async (concurrency, expected) => {
    let [running, most] = [0, 0];
    const started = [];
    const calls = Array.from({ length: 20 }, (_, n) => call(`c${n}`, "t", { n }));
    const runTool = async (_, { n }) => {
      started.push(n);
      most = Math.max(most, ++running);
      await delay(1);
      running--;
    };
    await runTools(calls, runTool, { concurrency });
    expect(most).toBe(expected);
    expect(started).toEqual(calls.map((_, n) => n));
  });

  test("an abort keeps what is done, gives up what runs, and starts no more", async () => {
    const controller = new AbortController();
    const runTool = jest.fn((name) => (name === "done" ? Promise.resolve(1) : (controller.abort(), never())));
    const results = await runTools([call("a", "done"), call("b", "hangs"), call("c", "late")], runTool, {
      signal: controller.signal,
    });
    expect(results.map(({ toolResult }) => said(toolResult))).toEqual([
      "1",
      expect.stringMatching(/outcome is unknown/),
      expect.stringMatching(/did not run/),
    ]);
    expect(runTool).toHaveBeenCalledTimes(2);
  });

  test("a limit that makes no sense is thrown, and an endless timeout is none", async () => {
    await expect(runTools([], jest.fn(), { concurrency: 0 })).rejects.toThrow(/concurrency/);
    expect(said(await answerOf(() => delay(10).then(() => 1), { timeoutMs: Infinity }))).toBe("1");
  });
});
