// Messages in the form of the GenAI conventions, for `recordContent`.
import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf, textOf, type AnyBlock } from "../../support/converse/blocks.js";
import { toJsonText } from "../../support/json/json-text.js";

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
