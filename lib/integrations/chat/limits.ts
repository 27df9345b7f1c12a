// How much of a post is taken. Its history has no limit, since that is not read.
import { dataText } from "../../support/json/json-text.js";
import { BadPost, readObjects, type PostedPart } from "./post.js";

export const DEFAULT_MAX_FILE_BYTES = 10 * 2 ** 20;
const DEFAULT_MAX_TEXT_CHARS = 1_000_000;
const MAX_QUESTION_PARTS = 1000;
/** A step has about three. */
export const MAX_ANSWER_PARTS = 50_000;
/** For a call's result, its error, or an input that comes with its approval. */
export const MAX_RESULT_CHARS = 1_000_000;

export function readQuestionParts(value: unknown, what: string): Record<string, unknown>[] {
  if (Array.isArray(value) && value.length > MAX_QUESTION_PARTS) {
    throw new BadPost(`A message may have ${MAX_QUESTION_PARTS} parts at most.`, 413);
  }
  return readObjects(value, what);
}

export function readAnswerParts(value: unknown, what: string): Record<string, unknown>[] {
  if (Array.isArray(value)) checkAnswerParts(value.length);
  return readObjects(value, what);
}

export function checkAnswerParts(count: number): void {
  if (count > MAX_ANSWER_PARTS)
    throw new BadPost(`An answer may have ${MAX_ANSWER_PARTS} parts at most.`, 413);
}

export function checkTextChars(parts: PostedPart[], maxChars = DEFAULT_MAX_TEXT_CHARS): void {
  if (textCharsOf(parts) > maxChars) {
    throw new BadPost(`A message's text may have ${maxChars} characters in all.`, 413);
  }
}

export function checkFileBytes(parts: PostedPart[], maxBytes = DEFAULT_MAX_FILE_BYTES): void {
  const files = parts.filter((part) => "base64" in part);
  const bytes = files.reduce((sum, { base64 }) => sum + Buffer.byteLength(base64, "base64"), 0);
  if (bytes > maxBytes) throw new BadPost(`A message's files may have ${maxBytes} bytes in all.`, 413);
}

export function textCharsOf(parts: PostedPart[]): number {
  return parts.reduce((sum, part) => sum + ("text" in part ? part.text.length : 0), 0);
}

/** It reads little more of the input than the limit allows. */
export function isTooLong(input: unknown): boolean {
  return typeof dataText(input, "input", MAX_RESULT_CHARS) !== "string";
}
