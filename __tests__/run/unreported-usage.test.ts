import { createToolbox } from "converse-tools";
import { BOTH_FORMS, call, endpoint, play, tool } from "../support/helpers.js";

const prompt = "word ".repeat(3000);
const usage = { inputTokens: 10, outputTokens: 5 };
const broken = { content: "word ".repeat(300), midway: { afterEvents: 20, cut: "reset" } };

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("a reply that broke off is counted by estimate, and usage stays exact", async () => {
    const { result } = await play(run, [broken, { content: "Done.", usage }], { prompt });
    expect(result.usage.totalTokens).toBe(15);
    expect(result.unreportedUsage.inputTokens).toBeGreaterThan(3000);
    expect(result.unreportedUsage.inputTokens).toBeLessThan(7000);
  });

  test("so is one that was stopped, on the error", async () => {
    const stopper = new AbortController();
    const stall = () => (stopper.abort(), { stallMs: Infinity });
    const { error } = await play(run, [stall], { prompt, signal: stopper.signal });
    expect(error.unreportedUsage.totalTokens).toBeGreaterThan(3000);
  });

  test("a request that Bedrock turned away is not", async () => {
    const script = [{ error: "ThrottlingException" }, { error: "InternalServerException" }, "Done."];
    expect((await play(run, script, { prompt })).result.unreportedUsage.totalTokens).toBe(0);
  });

  test("it counts against the budget, a sub-agent's too", async () => {
    const inner = await endpoint([broken, { content: "Found.", usage }]);
    const ask = tool("ask", async (_, parent) => (await run({ ...inner.options, prompt, parent })).text);
    const script = [{ content: [call("a", "ask")], usage }, "Done."];
    const { result } = await play(run, script, { toolbox: createToolbox([ask]), tokenBudget: 1000 });
    expect(result).toMatchObject({ status: "token_budget", usage: { totalTokens: 30 } });
  });
});
