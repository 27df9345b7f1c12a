import type { ContentBlock, ConverseRequest, Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf, type AnyBlock } from "./blocks.js";
import { toJsonText } from "../json/json-text.js";

/** Prose has about four bytes to a token, and JSON and other scripts fewer, so this errs on the high side. */
const BYTES_PER_TOKEN = 3;
const IMAGE_TOKENS = 1600;
const BLOCK_TOKENS = 10;

const known = new WeakMap<Message, number>();

export function tokensOfMessage(message: Message): number {
  const tokens = known.get(message) ?? tokensOfBlocks(blocksOf(message));
  known.set(message, tokens);
  return tokens;
}

export function tokensOfRequest({ messages = [], system, toolConfig }: ConverseRequest): number {
  const fixed = tokensOfJson([system, toolConfig?.tools]);
  return messages.reduce((sum, message) => sum + tokensOfMessage(message), fixed);
}

export function tokensOfJson(value: unknown): number {
  return tokensOfBytes(Buffer.byteLength(toJsonText(value)));
}

export function tokensOfBytes(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

export function tokensOfBlocks(blocks: AnyBlock[]): number {
  return blocks.reduce((sum, block) => sum + BLOCK_TOKENS + tokensOfBlock(block as ContentBlock), 0);
}

function tokensOfBlock(block: ContentBlock): number {
  const { toolResult, document } = block;
  if (toolResult)
    return tokensOfJson(toolResult.toolUseId) + BLOCK_TOKENS + tokensOfBlocks(toolResult.content ?? []);
  if (block.image) return IMAGE_TOKENS;
  const bytes = (document ?? block.video ?? block.audio)?.source?.bytes?.length;
  if (bytes === undefined) return tokensOfJson(block);
  // A packed format's size says little. A guess that is too low is caught by the recovery from an overflow.
  const isText = /^(txt|md|csv|html)$/.test(document?.format ?? "");
  return Math.ceil(isText ? bytes / BYTES_PER_TOKEN : Math.max(IMAGE_TOKENS, bytes / 50));
}
