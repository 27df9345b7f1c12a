import { isError } from "../support/built-ins.js";
import type { Excerpt } from "../support/cut-text.js";
import { charsToMask, maskAndCut } from "../support/secrets.js";
import { isRecord } from "../support/values.js";
import { DataWriter } from "./data-writer.js";
import { liveKindOf, LiveThingError } from "./live-things.js";

/** For a description that has to be written, since what was thrown has no message. */
const MAX_WRITTEN_CHARS = 10_000;
const MAX_LISTED_ERRORS = 100;

/** The message of anything that can be thrown. */
export function describeError(error: unknown): string {
  const description = describe(error, MAX_WRITTEN_CHARS);
  return typeof description === "string" ? description : maskAndCut(description, MAX_WRITTEN_CHARS);
}

/** The same message as a model may see it: masked, and at most `maxChars` long. */
export function describeErrorSafely(error: unknown, maxChars: number): string {
  return maskAndCut(describe(error, maxChars), maxChars);
}

function describe(error: unknown, maxChars: number): Excerpt {
  try {
    const message = messageOf(error);
    if (message) return message;
    return innerErrorsOf(error).length > 0 ? listErrors(error, maxChars) : describeValue(error, maxChars);
  } catch {
    return "Failed with a value that cannot be read";
  }
}

function messageOf(error: unknown): string | undefined {
  const message = typeof error === "string" ? error : (Object(error) as { message?: unknown }).message;
  return typeof message === "string" && /\S/.test(message) ? message : undefined;
}

/** A refused connection is an AggregateError with no message of its own. */
function innerErrorsOf(error: unknown): unknown[] {
  const { errors } = Object(error) as { errors?: unknown };
  return Array.isArray(errors) ? errors : [];
}

/** Lists can be long, nested or circular, so only so many errors are read. */
function listErrors(aggregate: unknown, maxChars: number): string {
  const waiting = [aggregate];
  const descriptions: string[] = [];
  let length = 0;
  for (let count = 0; waiting.length > 0 && count <= MAX_LISTED_ERRORS && length < maxChars; count++) {
    const error = waiting.shift();
    const inner = messageOf(error) ? [] : innerErrorsOf(error);
    if (inner.length > 0) {
      waiting.unshift(...inner.slice(0, MAX_LISTED_ERRORS + 1));
    } else {
      const description = describeErrorSafely(error, maxChars);
      descriptions.push(description);
      length += description.length;
    }
  }
  if (waiting.length > 0) descriptions.push("more errors are left out");
  return descriptions.join("; ");
}

function describeValue(value: unknown, maxChars: number): Excerpt {
  if (isError(value)) return String(value.name);
  const hasStack = isRecord(value) && "stack" in value && !liveKindOf(value);
  try {
    const writer = new DataWriter(charsToMask(maxChars));
    const json = writer.write(hasStack ? { ...value, stack: undefined } : value, "value");
    if (typeof json === "string") return `Failed with ${json}`;
    return { start: `Failed with ${json.start}`, end: json.end };
  } catch (error) {
    if (!(error instanceof LiveThingError)) throw error;
    return `Failed with a value that is not shown, since ${error.finding}`;
  }
}
