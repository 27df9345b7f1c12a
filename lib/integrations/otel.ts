import { AsyncLocalStorage } from "node:async_hooks";
import type { ContentBlock, Tool } from "@aws-sdk/client-bedrock-runtime";
import {
  context,
  metrics,
  SpanKind,
  SpanStatusCode,
  trace,
  type Attributes,
  type Context,
  type Meter,
  type Span,
  type Tracer,
} from "@opentelemetry/api";
import type { Middleware, RunHandle } from "../index.js";
import { CallPaused } from "../support/errors/tool-failure.js";
import { ConversationError } from "../support/errors/conversation-error.js";
import { toJsonText } from "../support/json/json-text.js";
import {
  compactionAttributes,
  recordModelCall,
  requestAttributes,
  resultText,
  toChatMessage,
  toPart,
  usageAttributes,
} from "./otel/attributes.js";
import { MessageLog } from "./otel/message-log.js";

const SCOPE = "converse-tools";

/** How a sub-agent finds its tool's span where the program has no context manager. */
const toolContext = new AsyncLocalStorage<Context>();

export interface TracingOptions {
  /** Default: from the global tracer provider. */
  tracer?: Tracer;
  /** Default: from the global meter provider. */
  meter?: Meter;
  /** For the run's span. */
  agentName?: string;
  /**
   * Also records prompts, replies, tool input and results, which may hold personal data. A `chat` span holds only the
   * input messages that no earlier one of its run holds. Default `false`.
   */
  recordContent?: boolean;
}

/** Middleware that gives the run, each model call and each tool call a span, by OpenTelemetry's GenAI conventions. */
export function tracing({
  tracer = trace.getTracer(SCOPE),
  meter,
  agentName,
  recordContent,
}: TracingOptions = {}): Middleware {
  const content = (attribute: string, value: () => unknown) =>
    recordContent ? { [attribute]: toJsonText(value()) } : {};

  async function inSpan<T>(
    parent: Context,
    subject: string | undefined,
    attributes: Attributes,
    work: (span: Span, inside: Context) => Promise<T>,
  ) {
    const operation = attributes["gen_ai.operation.name"];
    const kind = operation === "chat" ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const span = tracer.startSpan([operation, subject].join(" ").trim(), { kind, attributes }, parent);
    const inside = trace.setSpan(parent, span);
    try {
      return await context.with(inside, () => work(span, inside));
    } catch (error) {
      if (error instanceof ConversationError) span.setAttributes(usageAttributes(error.usage));
      if (!(error instanceof CallPaused)) markFailed(span, errorTypeOf(error));
      throw error;
    } finally {
      span.end();
    }
  }

  // Spans name their parent, so that they nest even with no context manager.
  const runs = new WeakMap<RunHandle, RunSpan>();
  const runOf = (run: RunHandle): RunSpan => runs.get(run) ?? { inside: context.active(), shared: {} };

  return {
    run(options, next, run) {
      const shared = { "gen_ai.conversation.id": options.conversationId, "gen_ai.agent.name": agentName };
      const form = {
        "gen_ai.request.stream": run.isStreamed || undefined,
        "gen_ai.output.type": (options.output ?? options.outputConfig?.textFormat) && "json",
      };
      const attributes = { ...shared, ...form, ...requestAttributes("invoke_agent", options) };
      const parent = trace.getActiveSpan() ? context.active() : (toolContext.getStore() ?? context.active());
      return inSpan(parent, agentName, attributes, async (span, inside) => {
        runs.set(run, { inside, shared, form, messageLog: new MessageLog() });
        const result = await next({
          ...options,
          onEvent(event) {
            if (event.type === "compaction")
              span.addEvent("converse_tools.compaction", compactionAttributes(event));
            return options.onEvent?.(event);
          },
        });
        span.setAttributes({
          ...usageAttributes(result.usage),
          "gen_ai.response.finish_reasons": result.stopReason && [result.stopReason],
          "gen_ai.response.model": result.steps > 0 ? result.modelId : undefined,
          "converse_tools.status": result.status,
        });
        return result;
      });
    },

    plan(plan, run) {
      runs.set(run, { ...runOf(run), tools: plan.toolbox.toolConfig?.tools });
      return plan;
    },

    model(request, next, run) {
      const { inside, shared, form, messageLog = new MessageLog() } = runOf(run);
      const attributes = {
        ...shared,
        ...form,
        ...requestAttributes("chat", request),
        "converse_tools.summarising": run.isSummarising || undefined,
        ...content(
          "gen_ai.system_instructions",
          () => (request.system as ContentBlock[] | undefined)?.flatMap(toPart) ?? [],
        ),
      };
      return inSpan(inside, request.modelId, attributes, async (span) => {
        if (recordContent && span.isRecording())
          span.setAttributes(messageLog.attributesFor(request.messages));
        const startedAt = performance.now();
        // The global provider may have been set since the last call.
        const measure = (outcome: Attributes) =>
          recordModelCall(
            meter ?? metrics.getMeter(SCOPE),
            { ...attributes, ...outcome },
            (performance.now() - startedAt) / 1000,
          );
        const response = await next().catch((error: unknown) => {
          measure({ "error.type": errorTypeOf(error) });
          throw error;
        });
        const { output, stopReason, usage, modelId } = response;
        const outcome = {
          ...usageAttributes(usage),
          "gen_ai.response.model": response.trace?.promptRouter?.invokedModelId ?? modelId,
          "gen_ai.response.finish_reasons": [String(stopReason)],
        };
        measure(outcome);
        span.setAttributes({
          ...outcome,
          ...content("gen_ai.output.messages", () => [
            { ...toChatMessage(output?.message), finish_reason: stopReason },
          ]),
        });
        return response;
      });
    },

    tool(call, next, run) {
      const { inside, shared, tools } = runOf(run);
      const attributes = {
        ...shared,
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.toolUseId,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.description": tools?.find(({ toolSpec }) => toolSpec?.name === call.name)?.toolSpec
          ?.description,
        ...content("gen_ai.tool.call.arguments", () => call.input),
      };
      return inSpan(inside, call.name, attributes, async (span, own) => {
        const part = await toolContext.run(own, next);
        if (part.toolResult.status === "error") markFailed(span, "tool_error");
        else if (recordContent)
          span.setAttribute("gen_ai.tool.call.result", resultText(part.toolResult.content));
        return part;
      });
    },
  };
}

interface RunSpan {
  inside: Context;
  shared: Attributes;
  /** What is asked of the model at every step. */
  form?: Attributes;
  tools?: Tool[] | undefined;
  messageLog?: MessageLog;
}

function errorTypeOf(error: unknown): string {
  return error instanceof ConversationError ? error.code : "_OTHER";
}

/** With no description: an error's message can quote a prompt or an input. */
function markFailed(span: Span, type: string): void {
  span.setAttribute("error.type", type).setStatus({ code: SpanStatusCode.ERROR });
}
