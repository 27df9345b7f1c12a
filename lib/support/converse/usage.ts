import type { TokenUsage } from "@aws-sdk/client-bedrock-runtime";

/** Tokens summed over model calls. `totalTokens` is the sum of the other four. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  cacheReadInputTokens: number;
  cacheWriteInputTokens: number;
}

export function sumUsage(a?: Partial<TokenUsage>, b?: Partial<TokenUsage>): Usage {
  return {
    inputTokens: (a?.inputTokens ?? 0) + (b?.inputTokens ?? 0),
    outputTokens: (a?.outputTokens ?? 0) + (b?.outputTokens ?? 0),
    totalTokens: (a?.totalTokens ?? 0) + (b?.totalTokens ?? 0),
    cacheReadInputTokens: (a?.cacheReadInputTokens ?? 0) + (b?.cacheReadInputTokens ?? 0),
    cacheWriteInputTokens: (a?.cacheWriteInputTokens ?? 0) + (b?.cacheWriteInputTokens ?? 0),
  };
}

export function addByModel(
  a: Record<string, Usage>,
  b: Record<string, Partial<TokenUsage> | undefined>,
): Record<string, Usage> {
  const added = Object.entries(b).map(([modelId, usage]) => [modelId, sumUsage(a[modelId], usage)] as const);
  return { ...a, ...Object.fromEntries(added) };
}
