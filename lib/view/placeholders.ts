// The texts that stand for something which the model is not shown.
import { CUT_NOTICE, lastChars } from "../support/cut-text.js";
import { toJsonText } from "../support/json/json-text.js";
import { isObject, isRecord, mapValues } from "../support/values.js";

export const READ_RESULT = "read_result";
export const CLEARED_RESULT = "[This result was cleared to save room.]";

const LONG_INPUT_CHARS = 500;
const LONG_VALUE_CHARS = 100;

const PLACEHOLDER =
  /\[(?:This result was cleared to save room\.\]|(?:The document ".{1,200}"|This \w+) is left out: |\d+ characters of this input were cleared|Characters \d+ to \d+ of \d+ are not shown\.|Truncated: the (?:full text has \d+ characters|middle is left out)\.\])/;

/** A model may copy one from the history, and a tool would then write it over the real thing. */
export function holdsPlaceholder(input: unknown): boolean {
  if (typeof input === "string") return PLACEHOLDER.test(input);
  return isObject(input) && Object.values(input).some(holdsPlaceholder);
}

/** A call's input with its short values, which mostly say what it was about. */
export function briefInput(input: unknown): unknown {
  const { length } = toJsonText(input);
  if (length <= LONG_INPUT_CHARS) return input;
  const brief = isRecord(input) && mapValues(input, briefValue);
  return brief && toJsonText(brief).length <= 2 * LONG_INPUT_CHARS ? brief : { input: clearedInput(length) };
}

function briefValue(value: unknown): unknown {
  if (isRecord(value)) return briefInput(value);
  const { length } = typeof value === "string" ? value : toJsonText(value);
  return length > LONG_VALUE_CHARS ? clearedInput(length) : value;
}

function clearedInput(length: number): string {
  return `[${length} characters of this input were cleared to save room.]`;
}

/** The notice of a cut stands in the middle of a result, which is just what a page or a preview leaves out. */
export function remarkOnCut(text: string): string {
  return text.search(CUT_NOTICE) < 0 ? "" : " The tool's output was longer, and its middle was not kept.";
}

export function previewOf(whole: string, toolUseId: string | undefined, maxChars: number): string {
  const start = whole.slice(0, Math.ceil(maxChars / 2));
  const end = lastChars(whole, maxChars - start.length);
  const notice = `[Characters ${start.length} to ${whole.length - end.length} of ${whole.length} are not shown. To read them, call ${READ_RESULT} with the toolUseId "${toolUseId}".${remarkOnCut(whole)}]`;
  return `${start}\n${notice}\n${end}`.toWellFormed();
}
