import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { createToolbox, memoryStore, runConversation } from "converse-tools";
import { tracing } from "converse-tools/otel";
import { BOTH_FORMS, call, CLAUDE, image, play, tool } from "../support/helpers.js";
import { startTracer } from "../support/tracer.js";

const usage = { inputTokens: 1, outputTokens: 2, cacheReadInputTokens: 30, cacheWriteInputTokens: 400 };
const script = [
  { content: [call("a", "t", { q: "SECRET input" })], usage },
  { content: "SECRET answer", usage },
];
const recorded = (spans) =>
  JSON.stringify(spans.map(({ attributes, events, status }) => [attributes, events, status]));
const CHAT = `chat ${CLAUDE}`;

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("spans nest under the caller's, a tool's own under its call, with usage and no content", async () => {
    const { tracer, spans, tree } = startTracer();
    const toolbox = createToolbox([tool("t", () => (tracer.startSpan("query").end(), "SECRET result"))]);
    const options = {
      toolbox,
      prompt: "SECRET",
      system: "SECRET",
      store: memoryStore(),
      conversationId: "c",
      inferenceConfig: { maxTokens: 9 },
      middleware: [tracing()],
    };
    await tracer.startActiveSpan("request", (span) => play(run, script, options).finally(() => span.end()));

    expect(tree()).toEqual([
      [CHAT, "invoke_agent"],
      ["query", "execute_tool t"],
      ["execute_tool t", "invoke_agent"],
      [CHAT, "invoke_agent"],
      ["invoke_agent", "request"],
      ["request", undefined],
    ]);
    const [chat, , toolSpan, , runSpan] = spans();
    expect([chat.kind, toolSpan.kind]).toEqual([SpanKind.CLIENT, SpanKind.INTERNAL]);
    expect(chat.attributes).toEqual({
      "gen_ai.request.stream": run === runConversation ? undefined : true,
      "gen_ai.response.model": CLAUDE,
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "aws.bedrock",
      "gen_ai.conversation.id": "c",
      "gen_ai.request.model": CLAUDE,
      "gen_ai.request.max_tokens": 9,
      "gen_ai.response.finish_reasons": ["tool_use"],
      "gen_ai.usage.input_tokens": 431,
      "gen_ai.usage.output_tokens": 2,
      "gen_ai.usage.cache_read.input_tokens": 30,
      "gen_ai.usage.cache_write.input_tokens": 400,
    });
    expect(toolSpan.attributes).toMatchObject({ "gen_ai.tool.name": "t", "gen_ai.tool.call.id": "a" });
    expect(runSpan.attributes).toMatchObject({
      "gen_ai.usage.input_tokens": 862,
      "converse_tools.status": "done",
    });
    expect(recorded(spans())).not.toContain("SECRET");
  });

  test("failures mark their spans with a type and no message, and spans nest with no context manager", async () => {
    const { tracer, spans, tree } = startTracer({ global: false });
    const toolbox = createToolbox([tool("t", () => Promise.reject(new Error("SECRET")))]);
    await play(run, [script[0], { error: { name: "ValidationException", message: "SECRET" } }], {
      toolbox,
      middleware: [tracing({ tracer, agentName: "support" })],
    });
    expect(
      spans().map(
        ({ attributes, status }) => status.code === SpanStatusCode.ERROR && attributes["error.type"],
      ),
    ).toEqual([false, "tool_error", "invalid_request", "invalid_request"]);
    expect(tree().map(([, parent]) => parent)).toEqual([...Array(3).fill("invoke_agent support"), undefined]);
    expect(recorded(spans())).not.toContain("SECRET");
  });

  test("content is recorded when asked for, less its bytes", async () => {
    const { spans } = startTracer();
    await play(run, script, {
      toolbox: createToolbox([tool("t")]),
      prompt: [{ text: "See." }, image()],
      middleware: [tracing({ recordContent: true })],
    });
    const [chat, toolSpan] = spans().map(({ attributes }) => attributes);
    expect(JSON.parse(chat["gen_ai.input.messages"])).toEqual([
      {
        role: "user",
        parts: [
          { type: "text", content: "See." },
          { type: "text", content: "[image]" },
        ],
      },
    ]);
    expect(JSON.parse(chat["gen_ai.output.messages"])[0].parts).toEqual([
      { type: "tool_call", id: "a", name: "t", arguments: { q: "SECRET input" } },
    ]);
    expect(toolSpan).toMatchObject({
      "gen_ai.tool.call.arguments": '{"q":"SECRET input"}',
      "gen_ai.tool.call.result": '"ok"',
    });
  });
});
