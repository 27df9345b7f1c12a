import type {
  ContentBlock,
  Message,
  ToolResultBlock,
  ToolResultContentBlock,
} from "@aws-sdk/client-bedrock-runtime";
import { isBlank, mediaKind, mediaNote, quoted, textOf } from "../support/converse/blocks.js";
import type { Treatment, Treatments } from "./omissions.js";
import { toJsonText } from "../support/json/json-text.js";
import { cleared, shortened } from "../support/converse/result-text.js";
import {
  fileLeftOut,
  historyShortened,
  reasoningLeftOut,
  type Warn,
  type Warning,
} from "../support/converse/warnings.js";
import { exchangeKey, openersIn, sizeKey, type Item } from "./blocks.js";

const REASONS = {
  refused: "the model refused it",
  plain: "Bedrock refused the request that held it",
  tooLong: "it does not fit in the context",
  tooMany: "the request holds more files than the model takes",
  stale: "what came before it has changed",
};
const TOO_LONG = historyShortened("all of it does not fit in the context");
export const SIMPLIFIED: Warning = {
  code: "request_simplified",
  message: "Bedrock refused this conversation's request, so it is sent in a plainer form.",
};

/** The messages as the treatments leave them, each with the index of the one that it was made from. */
export function treatMessages(
  items: Item[],
  treatments: Treatments,
  warn: Warn,
): { message: Message; source: number }[] {
  const kept = withoutGoneExchanges(items, treatments);
  if (kept.length < items.length) warn(TOO_LONG);

  const treated: { message: Message & { content: ContentBlock[] }; source: number }[] = [];
  let plainText: { text: string } | undefined;
  for (const item of kept) {
    const isPlain = treatments[item.key] === "plain";
    const role = isPlain && item.role === "system" ? "user" : item.role;
    if (treated.at(-1)?.message.role !== role)
      treated.push({ message: { role, content: [] }, source: item.message });
    const { content } = (treated.at(-1) as (typeof treated)[number]).message;
    for (const block of treatBlock(item, treatments, warn)) {
      const isPlainText = isPlain && block.text !== undefined;
      // At its plainest, a turn is a single text.
      if (isPlainText && plainText && content.at(-1) === plainText) plainText.text += `\n${block.text}`;
      else content.push(isPlainText ? (plainText = { text: block.text }) : block);
    }
  }
  return treated;
}

export function withoutGoneExchanges(items: Item[], treatments: Treatments): Item[] {
  const openers = openersIn(items).filter(({ age }) => age !== "new");
  const lastGone = openers.slice(0, -1).findLastIndex((opener) => treatments[exchangeKey(opener)]);
  const start = lastGone < 0 ? undefined : openers[lastGone + 1]?.message;
  if (start === undefined) return items;
  return items.filter(({ message, block }) => message > start || (message === start && !block.toolResult));
}

/** What takes one block's place. The question is always sent as it is. */
export function treatBlock(item: Item, treatments: Treatments, warn: Warn = () => {}): ContentBlock[] {
  if (item.age === "question") return [item.block];
  const { toolResult } = item.block;
  const block: ContentBlock = toolResult
    ? { toolResult: treatResult(item, toolResult, treatments, warn) }
    : item.block;
  const treatment = treatments[item.key];
  if (treatment === undefined) return [block];

  if (treatment === "plain") warn(SIMPLIFIED);
  if (mediaKind(block) ?? block.audio) return [noteFor(block, treatment, warn)];
  if (block.reasoningContent) warn(reasoningLeftOut(reasonFor(treatment)));
  const plain = asText(block);
  return item.role === "system" ? plain.map(({ text }) => ({ text: `[A system message: ${text}]` })) : plain;
}

function treatResult(
  item: Item,
  result: ToolResultBlock,
  treatments: Treatments,
  warn: Warn,
): ToolResultBlock {
  const size = treatments[sizeKey(item)];
  if (size !== undefined) warn(TOO_LONG);
  if (size === "tooLong") return cleared(result);
  const content = item.inner.map(({ key, block }) => {
    const treatment = treatments[key];
    return treatment !== undefined && mediaKind(block)
      ? noteFor(block, treatment, warn)
      : (block as ToolResultContentBlock);
  });
  return typeof size === "number" ? shortened({ ...result, content }, size) : { ...result, content };
}

function noteFor(file: ContentBlock, treatment: Treatment, warn: Warn): { text: string } {
  warn(fileLeftOut(reasonFor(treatment)));
  return mediaNote(file, reasonFor(treatment));
}

function reasonFor(treatment: Treatment): string {
  return REASONS[typeof treatment === "number" ? "tooLong" : treatment];
}

function asText(block: ContentBlock): ContentBlock[] {
  if (block.toolUse ?? block.toolResult) return quoted(block);
  if (block.reasoningContent ?? block.cachePoint) return [];
  const text = block.text ?? (block.citationsContent ? textOf([block]) : toJsonText(block));
  return isBlank(text) ? [] : [{ text }];
}
