import type {
  ContentBlock,
  ConverseRequest,
  Message,
  TokenUsage,
  Tool,
} from "@aws-sdk/client-bedrock-runtime";
import {
  context,
  SpanKind,
  SpanStatusCode,
  trace,
  type Attributes,
  type Context,
  type Span,
  type Tracer,
} from "@opentelemetry/api";
import type { Middleware, RunHandle } from "../index.js";
import { blocksOf, textOf, type AnyBlock } from "../messages/blocks.js";
import { ConversationError } from "../messages/conversation-error.js";
import { toJsonText } from "../messages/json-text.js";
import { sumUsage } from "../messages/usage.js";

export interface TracingOptions {
  /** Default: from the global tracer provider. */
  tracer?: Tracer;
  /** For the run's span. */
  agentName?: string;
  /** Also records prompts, replies, tool input and results, which may hold personal data. Default `false`. */
  recordContent?: boolean;
}

/** Middleware that gives the run, each model call and each tool call a span, by OpenTelemetry's GenAI conventions. */
export function tracing({
  tracer = trace.getTracer("converse-tools"),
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
      const isOurs = error instanceof ConversationError;
      if (isOurs) span.setAttributes(usageAttributes(error.usage));
      markFailed(span, isOurs ? error.code : "_OTHER");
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
      const attributes = {
        ...shared,
        ...requestAttributes("invoke_agent", options),
        "gen_ai.output.type": options.output && "json",
      };
      return inSpan(context.active(), agentName, attributes, async (span, inside) => {
        runs.set(run, { inside, shared });
        const result = await next();
        span.setAttributes({
          ...usageAttributes(result.usage),
          "gen_ai.response.finish_reasons": result.stopReason && [result.stopReason],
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
      const { inside, shared } = runOf(run);
      const attributes = {
        ...shared,
        ...requestAttributes("chat", request),
        ...content(
          "gen_ai.system_instructions",
          () => (request.system as ContentBlock[] | undefined)?.flatMap(toPart) ?? [],
        ),
        ...content("gen_ai.input.messages", () => request.messages?.map(toChatMessage)),
      };
      return inSpan(inside, request.modelId, attributes, async (span) => {
        const response = await next();
        const { output, stopReason, usage } = response;
        span.setAttributes({
          ...usageAttributes(usage),
          "gen_ai.response.finish_reasons": [String(stopReason)],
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
      return inSpan(inside, call.name, attributes, async (span) => {
        const part = await next();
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
  tools?: Tool[] | undefined;
}

/** With no description: an error's message can quote a prompt or an input. */
function markFailed(span: Span, type: string): void {
  span.setAttribute("error.type", type).setStatus({ code: SpanStatusCode.ERROR });
}

function requestAttributes(
  operation: string,
  request: Pick<ConverseRequest, "modelId" | "inferenceConfig" | "guardrailConfig">,
): Attributes {
  const { maxTokens, temperature, topP, stopSequences } = request.inferenceConfig ?? {};
  return {
    "gen_ai.operation.name": operation,
    "gen_ai.provider.name": "aws.bedrock",
    "gen_ai.request.model": request.modelId,
    "gen_ai.request.max_tokens": maxTokens,
    "gen_ai.request.temperature": temperature,
    "gen_ai.request.top_p": topP,
    "gen_ai.request.stop_sequences": stopSequences,
    "aws.bedrock.guardrail.id": request.guardrailConfig?.guardrailIdentifier,
  };
}

function usageAttributes(given: Partial<TokenUsage> | undefined): Attributes {
  const { inputTokens, outputTokens, cacheReadInputTokens, cacheWriteInputTokens } = sumUsage(given);
  return {
    // The conventions count cached tokens as input, and Bedrock does not.
    "gen_ai.usage.input_tokens": inputTokens + cacheReadInputTokens + cacheWriteInputTokens,
    "gen_ai.usage.output_tokens": outputTokens,
    "gen_ai.usage.cache_read.input_tokens": cacheReadInputTokens,
    "gen_ai.usage.cache_write.input_tokens": cacheWriteInputTokens,
  };
}

function toChatMessage(message: Message | undefined) {
  return { role: message?.role, parts: blocksOf(message).flatMap(toPart) };
}

function toPart(block: ContentBlock): object[] {
  const { toolUse, toolResult, reasoningContent } = block;
  if (toolUse)
    return [{ type: "tool_call", id: toolUse.toolUseId, name: toolUse.name, arguments: toolUse.input }];
  if (toolResult)
    return [
      { type: "tool_call_response", id: toolResult.toolUseId, response: resultText(toolResult.content) },
    ];
  if (reasoningContent) return [{ type: "reasoning", content: reasoningContent.reasoningText?.text ?? "" }];
  return block.cachePoint ? [] : [{ type: "text", content: textOf([block]) || placeholder(block) }];
}

function resultText(blocks: { text?: string; json?: unknown }[] = []): string {
  return blocks
    .map((block) => block.text ?? (block.json ? toJsonText(block.json) : placeholder(block as AnyBlock)))
    .join("\n");
}

/** Bytes are never recorded. */
function placeholder(block: AnyBlock): string {
  return `[${Object.keys(block).join()}]`;
}
