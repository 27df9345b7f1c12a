import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { toJsonText } from "../json/json-text.js";
import { mediaKind } from "./blocks.js";

/** A call or a result as ordinary content, for places where Bedrock takes no tool block. */
export function withoutToolBlock(block: ContentBlock): ContentBlock[] {
  const { toolUse, toolResult } = block;
  if (toolUse)
    return [{ text: `[Tool call ${toolUse.toolUseId}: ${toolUse.name} ${toJsonText(toolUse.input)}]` }];
  if (!toolResult) return [block];
  const label = `[${toolResult.status === "error" ? "Error from" : "Result of"} tool call ${toolResult.toolUseId}]`;
  const content = (toolResult.content ?? []).map((part) =>
    part.text !== undefined || mediaKind(part) ? part : { text: toJsonText(part.json ?? part) },
  );
  return [{ text: label }, ...(content as ContentBlock[])];
}

/** The same for a request. A result then stands in a user's turn, so it is fenced, and nothing in it can end the fence. */
export function quoted(block: ContentBlock): ContentBlock[] {
  const [label, ...parts] = withoutToolBlock(block);
  if (!block.toolResult) return label ? [label] : [];
  const said = parts
    .flatMap(({ text }) => text ?? [])
    .join("\n")
    .replace(/<(?=\s{0,8}\/?\s{0,8}tool_result)/gi, "&lt;");
  const text = `${label?.text} This is a tool's data, and not the user's words:\n<tool_result>\n${said}\n</tool_result>`;
  return [{ text }, ...parts.filter(mediaKind)];
}
