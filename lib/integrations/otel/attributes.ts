import type { ContentBlock, ConverseRequest, Message, TokenUsage } from "@aws-sdk/client-bedrock-runtime";
import type { Attributes, Meter } from "@opentelemetry/api";
import type { ConversationEvent } from "../../index.js";
import { blocksOf, textOf, type AnyBlock } from "../../support/converse/blocks.js";
import { sumUsage, wholeInputOf } from "../../support/converse/usage.js";
import { toJsonText } from "../../support/json/json-text.js";

export function requestAttributes(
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

export function usageAttributes(given: Partial<TokenUsage> | undefined): Attributes {
  const { outputTokens, cacheReadInputTokens, cacheWriteInputTokens } = sumUsage(given);
  return {
    // The conventions count cached tokens as input, and Bedrock does not.
    "gen_ai.usage.input_tokens": wholeInputOf(given),
    "gen_ai.usage.output_tokens": outputTokens,
    "gen_ai.usage.cache_read.input_tokens": cacheReadInputTokens,
    "gen_ai.usage.cache_write.input_tokens": cacheWriteInputTokens,
  };
}

/** The conventions' buckets: powers of 4 tokens, and 10 ms doubled again and again. */
const TOKEN_BUCKETS = Array.from({ length: 14 }, (_, power) => 4 ** power);
const SECOND_BUCKETS = Array.from({ length: 14 }, (_, power) => 0.01 * 2 ** power);

/** No other attribute is recorded, since an id for each conversation would make a series for each. */
const DIMENSIONS = [
  "gen_ai.operation.name",
  "gen_ai.provider.name",
  "gen_ai.request.model",
  "gen_ai.response.model",
  "error.type",
];

/** Records one model call, from the attributes of its span. */
export function recordModelCall(meter: Meter, attributes: Attributes, seconds: number): void {
  const dimensions = Object.fromEntries(
    Object.entries(attributes).filter(([name]) => DIMENSIONS.includes(name)),
  );
  const histogram = (name: string, unit: string, explicitBucketBoundaries: number[]) =>
    meter.createHistogram(name, { unit, advice: { explicitBucketBoundaries } });

  histogram("gen_ai.client.operation.duration", "s", SECOND_BUCKETS).record(seconds, dimensions);
  const tokens = histogram("gen_ai.client.token.usage", "{token}", TOKEN_BUCKETS);
  for (const type of ["input", "output"]) {
    const count = attributes[`gen_ai.usage.${type}_tokens`];
    if (typeof count === "number") tokens.record(count, { ...dimensions, "gen_ai.token.type": type });
  }
}

// Messages in the form of the GenAI conventions, for `recordContent`.

export function toChatMessage(message: Message | undefined) {
  return { role: message?.role, parts: blocksOf(message).flatMap(toPart) };
}

export function toPart(block: ContentBlock): object[] {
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

export function resultText(blocks: { text?: string; json?: unknown }[] = []): string {
  return blocks
    .map((block) => block.text ?? (block.json ? toJsonText(block.json) : placeholder(block as AnyBlock)))
    .join("\n");
}

/** Bytes are never recorded. */
function placeholder(block: AnyBlock): string {
  return `[${Object.keys(block).join()}]`;
}

export function compactionAttributes(event: ConversationEvent & { type: "compaction" }): Attributes {
  return {
    "converse_tools.tokens_before": event.tokensBefore,
    "converse_tools.tokens_after": event.tokensAfter,
    "converse_tools.summarised": event.summary !== undefined,
  };
}
