import type { ConverseRequest, TokenUsage } from "@aws-sdk/client-bedrock-runtime";
import type { Attributes } from "@opentelemetry/api";
import { sumUsage } from "../../support/converse/usage.js";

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
  const { inputTokens, outputTokens, cacheReadInputTokens, cacheWriteInputTokens } = sumUsage(given);
  return {
    // The conventions count cached tokens as input, and Bedrock does not.
    "gen_ai.usage.input_tokens": inputTokens + cacheReadInputTokens + cacheWriteInputTokens,
    "gen_ai.usage.output_tokens": outputTokens,
    "gen_ai.usage.cache_read.input_tokens": cacheReadInputTokens,
    "gen_ai.usage.cache_write.input_tokens": cacheWriteInputTokens,
  };
}
