import type { ToolResultBlock } from "@aws-sdk/client-bedrock-runtime";
import { cutText } from "../cut-text.js";
import { mediaKind } from "./blocks.js";
import { toJsonText } from "../json/json-text.js";

/** A result this short stays whole: it is often the only record that something was done. */
export const SHORT_RESULT_CHARS = 500;

export function textOfResult({ content = [] }: ToolResultBlock): string {
  return content
    .flatMap((part) => (mediaKind(part) ? [] : (part.text ?? toJsonText(part.json ?? part))))
    .join("\n");
}

/** The same result if its text fits. Its files stay. */
export function shortened(result: ToolResultBlock, maxChars: number): ToolResultBlock {
  const text = textOfResult(result);
  if (text.length <= maxChars) return result;
  return {
    ...result,
    content: [{ text: cutText(text, maxChars) }, ...(result.content ?? []).filter(mediaKind)],
  };
}

/** The most that each text may keep for all to fit in `total`. The short ones stay whole, and the long share the rest. */
export function fairShare(lengths: number[], total: number, least: number): number {
  let left = total;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = left / (lengths.length - index);
    if (length > share) return Math.max(Math.floor(share), least);
    left -= length;
  }
  return Infinity;
}
