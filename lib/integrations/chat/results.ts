// A browser's result for an external call. The run cuts a result only after its hooks have read all of it.
import { toolContent, type Decision } from "../../index.js";
import { cutText } from "../../support/cut-text.js";
import { dataText } from "../../support/json/json-text.js";
import { blockOf } from "./attachments.js";
import { checkFileBytes, MAX_RESULT_CHARS, textCharsOf } from "./limits.js";
import { BadPost, type PostedPart } from "./post.js";

export function boundedText(text: string): string {
  return cutText(text, MAX_RESULT_CHARS);
}

/** A value that is too long becomes the two ends of its JSON. */
export function boundedValue(value: unknown): unknown {
  if (typeof value === "string") return boundedText(value);
  const text = dataText(value, "result", MAX_RESULT_CHARS);
  return typeof text === "string" ? value : cutText(text, MAX_RESULT_CHARS);
}

/** A part that cannot be taken fails the call. If the post were refused, the page would send it again for ever. */
export function resultOfParts(readParts: () => PostedPart[], maxFileBytes: number): Decision {
  try {
    const parts = readParts();
    checkFileBytes(parts, maxFileBytes);
    const maxChars = Math.floor(
      MAX_RESULT_CHARS / (textCharsOf(parts) > MAX_RESULT_CHARS ? parts.length : 1),
    );
    const blocks = parts.map((part) =>
      "text" in part ? { text: cutText(part.text, maxChars) } : blockOf(part),
    );
    return { result: toolContent(blocks) };
  } catch (error) {
    if (error instanceof BadPost) return { error: error.message };
    throw error;
  }
}
