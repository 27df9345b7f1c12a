import { withDurableExecution } from "@aws/durable-execution-sdk-js";
import { LocalDurableTestRunner } from "@aws/durable-execution-sdk-js-testing";
import { createToolbox, pageResults, trimHistory } from "converse-tools";
import { runDurableConversation } from "converse-tools/durable";
import { tracing } from "converse-tools/otel";
import { toolSearch } from "converse-tools/search";
import {
  afterTest,
  blocksIn,
  BOTH_FORMS,
  call,
  CLAUDE,
  NEWEST_CLAUDE,
  NOVA,
  resultsIn,
  said,
  thought,
  tool,
} from "../support/helpers.js";
import { startTracer } from "../support/tracer.js";
import { BOTH_HISTORIES } from "../view/chat.js";
import { AT, compactedRun, isSummary, page, shown, startAgent, SUMMARY, TASK } from "./agent.js";

const compact = { atTokens: AT };

describe.each([
  [NEWEST_CLAUDE, { type: "adaptive" }],
  [CLAUDE, { type: "enabled", budget_tokens: 8000 }],
])("with thinking on %s", (modelId, thinking) => {
  const options = {
    modelId,
    additionalModelRequestFields: { thinking },
    inferenceConfig: { maxTokens: 9000 },
  };
  const reply = (_, { pages, step }) => [thought(`Thought ${pages}.`, `signature${pages}`), ...step()];

  describe.each(BOTH_FORMS)("%s", (_, form) => {
    test.each(BOTH_HISTORIES)("%s, no request is refused and thinking stays on", async (_, historyOf) => {
      const history = historyOf();
      const first = await compactedRun({ ...options, ...history }, { reply }, form);
      const messages = history.store ? undefined : first.result.compacted;
      const second = await first.run(
        35,
        { ...options, ...history, compact, messages, prompt: "More." },
        form,
      );

      for (const { refusals, requests, summaries } of [first, second]) {
        expect(refusals).toEqual([]);
        expect(summaries[0].inferenceConfig.maxTokens).toBeGreaterThan(8000);
        for (const request of requests) expect(request.additionalModelRequestFields).toEqual({ thinking });
        expect(blocksIn(requests.at(-1).messages).some((block) => block.reasoningContent)).toBe(true);
      }
    });
  });
});

test.each([CLAUDE, NOVA])(
  "with output on %s, the summary has no format and the answer does",
  async (modelId) => {
    const output = { type: "object", properties: { total: { type: "number" } }, required: ["total"] };
    const answer = ({ outputConfig }) =>
      outputConfig ? '{"total":7}' : [call("f", "final_answer", { total: 7 })];
    const reply = (request, { pages }) => (pages === 55 ? answer(request) : undefined);
    const { result, summaries, compactions, refusals } = await compactedRun({ modelId, output }, { reply });
    expect([result.output, compactions[0].summary, refusals]).toEqual([{ total: 7 }, SUMMARY, []]);
    expect([summaries[0].outputConfig, summaries[0].toolConfig.toolChoice]).toEqual([undefined, undefined]);
  },
);

test("a tool that search found still runs, and the note names it", async () => {
  const read = tool("read", ({ n }) => page(n));
  function reply(_, { step }) {
    const [{ toolUse }] = step();
    return toolUse ? [call(toolUse.toolUseId, "call_tool", { name: "read", input: toolUse.input })] : "Done.";
  }
  const { asks, refusals } = await compactedRun({ toolbox: createToolbox(toolSearch([read])) }, { reply });
  expect([read.run.mock.calls.length, refusals]).toEqual([55, []]);
  expect(JSON.stringify(asks.at(-1).messages[0])).toMatch(/4711.*read/);
});

test.each(BOTH_HISTORIES)("%s, read_result reads a result that was compacted away", async (_, historyOf) => {
  const history = historyOf();
  const options = { ...history, compact, middleware: [pageResults()] };
  const reply = (request) =>
    shown(request).includes("Look back.") && !shown(request).includes('"back"')
      ? [call("back", "read_result", { toolUseId: "c1" })]
      : undefined;
  const { run, result } = await compactedRun(options, { reply });
  const messages = history.store ? undefined : result.messages;
  const { asks } = await run(0, { ...options, messages, prompt: "Look back." });
  expect(shown(asks[0])).not.toContain("Page 1:");
  expect(said(resultsIn(asks[1].messages).at(-1))).toContain(page(1));
});

test("a history that trimHistory keeps small is not summarised", async () => {
  const options = { compact: undefined, middleware: [trimHistory({ maxTokens: AT / 2 })] };
  const { summaries, refusals } = await compactedRun(options, { contextTokens: AT });
  expect([summaries, refusals]).toEqual([[], []]);
});

test("the run's guardrail is on the summary's request, and judges only the user's words afterwards", async () => {
  const guardrailConfig = { guardrailIdentifier: "gr1", guardrailVersion: "1" };
  const summarise = ({ toolConfig }) => (toolConfig ? [call("s", "read")] : SUMMARY);
  const { requests, asks, refusals } = await compactedRun({ guardrailConfig }, { summarise });
  expect(refusals).toEqual([]);
  for (const request of requests) expect(request.guardrailConfig).toMatchObject(guardrailConfig);
  expect(shown(asks.at(-1))).toContain(SUMMARY);
  expect(blocksIn(asks.at(-1).messages).flatMap(({ guardContent }) => guardContent?.text.text ?? [])).toEqual(
    [TASK],
  );
});

test("a fallback writes the summary if the run's model is throttled", async () => {
  const summarise = ({ modelId }) => (modelId === CLAUDE ? { error: "ThrottlingException" } : SUMMARY);
  const { result, compactions } = await compactedRun({ fallbackModels: [{ modelId: NOVA }] }, { summarise });
  expect(compactions).toMatchObject([{ summary: SUMMARY }]);
  expect(Object.keys(result.usageByModel)).toEqual([CLAUDE, NOVA]);
});

test("a fallback that takes over after a compaction is sent the short form", async () => {
  const reply = ({ modelId }, { pages }) =>
    pages > 52 && modelId === CLAUDE ? { error: "ThrottlingException" } : undefined;
  const { asks, summaries } = await compactedRun({ fallbackModels: [{ modelId: NOVA }] }, { reply });
  expect([asks.at(-1).modelId, summaries.length]).toEqual([NOVA, 1]);
  expect(shown(asks.at(-1))).toContain(SUMMARY);
});

describe.each(BOTH_HISTORIES)("a paused turn %s", (_, historyOf) => {
  async function paused(options) {
    const pay = tool("pay", () => "paid", { needsApproval: true });
    const reply = (request, { pages }) =>
      pages === 55 && !shown(request).includes('"pay"')
        ? [call("r", "read", { n: 0 }), call("p", "pay")]
        : undefined;
    const history = historyOf();
    const first = await compactedRun({ ...history, ...options }, { tools: [pay], reply });
    const messages = history.store ? undefined : (first.result.compacted ?? first.result.messages);
    const resume = (decisions) =>
      first.run(0, { ...history, compact, messages, prompt: undefined, decisions });
    return { ...first, pay, resume };
  }

  test("goes on from the short form, and each of its calls runs once", async () => {
    const { result, resume, pay, read } = await paused();
    expect(result.status).toBe("needs_approval");
    const next = await resume({ p: { approved: true } });
    expect([next.result.text, next.summaries, next.refusals]).toEqual(["Done.", [], []]);
    expect([pay.run.mock.calls.length, read.run.mock.calls.length]).toEqual([1, 56]);
    expect(shown(next.asks[0])).toContain(SUMMARY);
  });

  test("is not summarised until its calls are answered", async () => {
    const { resume } = await paused({ compact: false });
    expect((await resume(undefined)).requests).toEqual([]);
    const { summaries, asks } = await resume({ p: { approved: true } });
    expect(summaries).toHaveLength(1);
    expect(said(resultsIn(asks[0].messages).at(-1))).toContain("paid");
  });
});

test("a compaction is traced, without its summary", async () => {
  const { spans } = startTracer();
  const { compactions } = await compactedRun({ middleware: [tracing()] });
  expect(spans().filter(({ attributes }) => attributes["converse_tools.summarising"])).toHaveLength(1);
  expect(spans().flatMap(({ events }) => events.map(({ name, attributes }) => [name, attributes]))).toEqual([
    [
      "converse_tools.compaction",
      {
        "converse_tools.tokens_before": compactions[0].tokensBefore,
        "converse_tools.tokens_after": compactions[0].tokensAfter,
        "converse_tools.summarised": true,
      },
    ],
  ]);
});

test("a durable run records a compaction inside its model step, and a replay never compacts anew", async () => {
  await LocalDurableTestRunner.setupTestEnvironment();
  afterTest(() => LocalDurableTestRunner.teardownTestEnvironment());
  const agent = await startAgent();
  const { result } = await agent.run(55);
  agent.bedrock.requests.length = 0;
  agent.willRead(2);
  // A wait ends the invocation, so the engine replays the handler from its start.
  const replaying = (context) => ({
    waitForCallback: (...args) => context.waitForCallback(...args),
    step: (...args) => context.step(...args).then((value) => context.wait({ seconds: 1 }).then(() => value)),
  });
  const handlerFunction = withDurableExecution(async (_, context) => {
    const options = { ...agent.options, compact, messages: result.messages, prompt: "More." };
    const { usage, compacted } = await runDurableConversation(replaying(context), options);
    return { tokens: usage.totalTokens, compacted: JSON.stringify(compacted) };
  });
  const execution = await new LocalDurableTestRunner({ handlerFunction }).run();
  const { requests } = agent.bedrock;

  expect(execution.getInvocations().length).toBeGreaterThan(3);
  expect(requests.map(isSummary)).toEqual([true, false, false, false]);
  for (const request of requests.slice(1)) expect(shown(request)).toContain(SUMMARY);
  const names = execution.getOperations().flatMap((operation) => operation.getName() ?? []);
  expect(names.filter((name) => !/^(tool|approval)/.test(name))).toEqual(["model-1", "model-2", "model-3"]);
  expect(execution.getResult()).toEqual({
    tokens: requests.reduce((sum, { usage }) => sum + usage.totalTokens, 0),
    compacted: expect.stringContaining(SUMMARY),
  });
});
