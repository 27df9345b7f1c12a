import type { ContentBlock, ConverseRequest, TokenUsage } from "@aws-sdk/client-bedrock-runtime";
import { toJsonText } from "../json/json-text.js";
import { blocksOf, type AnyBlock } from "./blocks.js";
import { isTextFormat } from "./media.js";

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

/** Bedrock's `inputTokens` is only what the cache did not serve or take. */
export function wholeInputOf(usage: Partial<TokenUsage> | undefined): number {
  const { inputTokens, cacheReadInputTokens, cacheWriteInputTokens } = sumUsage(usage);
  return inputTokens + cacheReadInputTokens + cacheWriteInputTokens;
}

export function scaledUsage(usage: Usage, scale: number): Usage {
  const [inputTokens, outputTokens] = [
    Math.ceil(usage.inputTokens * scale),
    Math.ceil(usage.outputTokens * scale),
  ];
  return sumUsage({ inputTokens, outputTokens, totalTokens: inputTokens + outputTokens });
}

export function addByModel(
  a: Record<string, Usage>,
  b: Record<string, Partial<TokenUsage> | undefined>,
): Record<string, Usage> {
  const added = Object.entries(b).map(([modelId, usage]) => [modelId, sumUsage(a[modelId], usage)] as const);
  return { ...a, ...Object.fromEntries(added) };
}

/** Prose has about four bytes to a token, and JSON and other scripts fewer, so this errs on the high side. */
export const BYTES_PER_TOKEN = 3;
const IMAGE_TOKENS = 1600;
const BLOCK_TOKENS = 10;

const known = new WeakMap<AnyBlock, number>();

export function tokensOfRequest(request: ConverseRequest): number {
  return (request.messages ?? []).reduce(
    (sum, message) => sum + tokensOfBlocks(blocksOf(message)),
    fixedTokensOf(request),
  );
}

/** Of the tools and `system`, which no shrinking lowers. */
export function fixedTokensOf({ system = [], toolConfig }: ConverseRequest): number {
  return tokensOfBlocks([...(toolConfig?.tools ?? []), ...system] as ContentBlock[]);
}

function tokensOfJson(value: unknown): number {
  return tokensOfBytes(Buffer.byteLength(toJsonText(value)));
}

export function tokensOfBytes(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

export function tokensOfBlocks(blocks: AnyBlock[]): number {
  return blocks.reduce((sum, block) => sum + tokensOfBlock(block), 0);
}

export function tokensOfBlock(block: AnyBlock): number {
  let tokens = known.get(block);
  if (tokens === undefined) {
    tokens = BLOCK_TOKENS + tokensOfContent(block as ContentBlock);
    known.set(block, tokens);
  }
  return tokens;
}

function tokensOfContent(block: ContentBlock): number {
  const { toolResult, document } = block;
  if (toolResult)
    return tokensOfJson(toolResult.toolUseId) + BLOCK_TOKENS + tokensOfBlocks(toolResult.content ?? []);
  if (block.text !== undefined) return tokensOfBytes(Buffer.byteLength(block.text));
  if (block.image) return IMAGE_TOKENS;
  const bytes = (document ?? block.video ?? block.audio)?.source?.bytes?.length;
  if (bytes === undefined) return tokensOfJson(block);
  // A packed format's size says little. A guess that is too low is caught by the recovery from an overflow.
  return Math.ceil(
    isTextFormat(document?.format) ? bytes / BYTES_PER_TOKEN : Math.max(IMAGE_TOKENS, bytes / 50),
  );
}
