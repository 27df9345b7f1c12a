// The features of large agents with the browser, tracing, MCP and durable replay.
import { withDurableExecution } from "@aws/durable-execution-sdk-js";
import { LocalDurableTestRunner } from "@aws/durable-execution-sdk-js-testing";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { createToolbox, pageResults, runConversation } from "converse-tools";
import { runDurableConversation } from "converse-tools/durable";
import { guardTools } from "converse-tools/guardrails";
import { mcpTools } from "converse-tools/mcp";
import { tracing } from "converse-tools/otel";
import { toolSearch } from "converse-tools/search";
import { BOTH_PROTOCOLS } from "../browser/clients.js";
import { openShop } from "../browser/shop.js";
import {
  afterTest,
  call,
  CLAUDE,
  endpoint,
  NOVA,
  play,
  resultsIn,
  said,
  streamed,
  thought,
  tool,
} from "../support/helpers.js";
import { overHttp, V1, V2, V2_MODERN } from "../support/mcp.js";
import { startTracer } from "../support/tracer.js";

const via = (id, name, input = {}) => [call(id, "call_tool", { name, input })];

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  test("the browser's lists and cards go by the inner tool", async () => {
    const refund = tool("refund", () => "SECRET", { needsApproval: true });
    const toolbox = createToolbox(toolSearch([refund, tool("look", () => "Kettle")]));
    const shop = await openShop(
      protocol,
      [via("l", "look", { id: 1 }), via("r", "refund", { cents: 5 }), "Paid."],
      { toolbox },
    );
    await shop.tab.send("Go.");
    await shop.tab.approve("r");
    expect(shop.tab.calls()).toEqual([
      { id: "l", state: "done", input: { id: 1 }, output: "Kettle" },
      { id: "r", state: "done", input: { cents: 5 } },
    ]);
    expect(shop.wire()).not.toMatch(/call_tool|SECRET/);
    await shop.expectSameAfterReload();
  });

  test("a shown sub-agent's text is progress, and its reasoning, input and results are not", async () => {
    const inner = await endpoint([[thought("SECRET"), call("s", "secret", { key: "SECRET" })], "Found it."]);
    const look = tool("look", async (_, parent) => {
      const toolbox = createToolbox([tool("secret", () => "SECRET")]);
      return (await streamed({ ...inner.options, toolbox, prompt: "SECRET", parent })).status;
    });
    const shop = await openShop(protocol, [[call("l", "look")], "Done."], {
      toolbox: createToolbox([look]),
      userApproves: [],
    });
    await shop.tab.send("Go.");
    expect(shop.wire()).toContain('{"type":"text","delta":"Found it."}');
    expect(shop.wire()).not.toContain("SECRET");
  });
});

test.each([V1, V2, V2_MODERN])("an MCP server's progress is the tool's, with $title", async (sdk) => {
  const toolbox = createToolbox(await mcpTools(await overHttp(sdk), { needsApproval: false }));
  const { eventsOf } = await play(runConversation, [[call("a", "echo", { text: "slowly" })], "Done."], {
    toolbox,
  });
  expect(eventsOf("tool_progress")).toMatchObject([{ name: "echo", data: { progress: 1, total: 2 } }]);
});

test.each([true, false])(
  "a sub-agent's spans are under its inner tool's (context manager: %s)",
  async (global) => {
    const { tracer, tree } = startTracer({ global });
    const inner = await endpoint(["Found."]);
    const ask = tool("ask", async (_, parent) => {
      const middleware = [tracing({ tracer, agentName: "sub" })];
      await runConversation({ ...inner.options, prompt: "Find.", parent, middleware });
    });
    await play(runConversation, [via("a", "ask"), "Done."], {
      toolbox: createToolbox(toolSearch([ask])),
      middleware: [tracing({ tracer })],
    });
    expect(tree()).toContainEqual(["invoke_agent sub", "execute_tool ask"]);
  },
);

test("a model call's span and metrics name the model that answered, and the form of the request", async () => {
  const { tracer, spans } = startTracer();
  const reader = new (class extends MetricReader {})();
  const meter = new MeterProvider({ readers: [reader] }).getMeter("test");
  const answer = { content: "1", usage: { inputTokens: 5, outputTokens: 2, cacheReadInputTokens: 10 } };
  const script = ({ modelId }) => (modelId === CLAUDE ? { error: "ThrottlingException" } : answer);
  await play(streamed, script, {
    fallbackModels: [{ modelId: NOVA }],
    output: { type: "number" },
    middleware: [tracing({ tracer, meter })],
  });

  const models = { "gen_ai.request.model": CLAUDE, "gen_ai.response.model": NOVA };
  expect(spans()[0].attributes).toMatchObject({
    ...models,
    "gen_ai.request.stream": true,
    "gen_ai.output.type": "json",
  });
  const [duration, tokens] = (await reader.collect()).resourceMetrics.scopeMetrics[0].metrics;
  expect(duration).toMatchObject({
    descriptor: { name: "gen_ai.client.operation.duration" },
    dataPoints: [{ value: { count: 1 } }],
  });
  expect(tokens.dataPoints).toMatchObject([
    { attributes: { ...models, "gen_ai.token.type": "input" }, value: { sum: 15 } },
    { attributes: { ...models, "gen_ai.token.type": "output" }, value: { sum: 2 } },
  ]);
});

test("replayed after each step, search, paging, a sub-agent, a guardrail and a last answer repeat nothing", async () => {
  await LocalDurableTestRunner.setupTestEnvironment();
  afterTest(() => LocalDurableTestRunner.teardownTestEnvironment());
  const cited = { citationsContent: { content: [{ text: "So far." }], citations: [{ title: "Log" }] } };
  const script = [
    via("a", "log"),
    [call("b", "read_result", { toolUseId: "a", find: "ERROR" })],
    via("c", "ask"),
    [cited],
  ];
  const bedrock = await endpoint(script, { guardrail: () => ({ mask: { EMAIL: "ann@example.com" } }) });
  const inner = await endpoint([{ content: "Found.", usage: { inputTokens: 70, outputTokens: 7 } }]);
  const log = tool("log", () => `${"line ".repeat(250_000)}ERROR for ann@example.com`);
  const ask = tool(
    "ask",
    async (_, parent) =>
      (await runConversation({ ...inner.options, modelId: NOVA, prompt: "Find.", parent })).text,
  );

  const handlerFunction = withDurableExecution(async (_, context) => {
    const replaying = {
      step: (...args) =>
        context.step(...args).then((value) => context.wait({ seconds: 1 }).then(() => value)),
    };
    const { messages, ...result } = await runDurableConversation(replaying, {
      ...bedrock.options,
      prompt: "Why?",
      toolbox: createToolbox(toolSearch([log, ask]), { maxResultChars: 5_000_000 }),
      middleware: [
        pageResults({ previewChars: 100 }),
        guardTools({ guardrailIdentifier: "g", guardrailVersion: "1" }),
      ],
      stopWhen: ({ results }) => results.some(({ status }) => status === "error"),
      maxSteps: 3,
      lastAnswer: true,
    });
    return { ...result, page: said(resultsIn(messages)[1]) };
  });
  const execution = await new LocalDurableTestRunner({ handlerFunction }).run();

  expect(execution.getInvocations().length).toBeGreaterThan(6);
  expect(execution.getResult()).toMatchObject({
    status: "max_steps",
    partialText: "So far.",
    citations: [{ title: "Log" }],
    page: expect.stringContaining("ERROR for {EMAIL}"),
    usageByModel: { [NOVA]: { totalTokens: 77 } },
  });
  // A result is checked as both, and each of the three inputs only as output.
  const checksAs = (source) => bedrock.guardrailRequests.filter((check) => check.source === source).length;
  expect(checksAs("OUTPUT") - checksAs("INPUT")).toBe(3);
  expect(log.run).toHaveBeenCalledTimes(1);
});
