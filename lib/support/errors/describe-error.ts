import { isError, isRecord } from "../values.js";
import { maskSecrets } from "./secrets.js";
import { dataText } from "../json/json-text.js";

/** For a description that has to be written, since what was thrown has no message. */
const MAX_WRITTEN_CHARS = 20_000;
const MAX_LISTED_ERRORS = 20;

/** The message of anything that can be thrown. */
export function describeError(error: unknown): string {
  try {
    const { errors } = Object(error) as { errors?: unknown };
    // A refused connection is an AggregateError with no message of its own.
    const isList = Array.isArray(errors) && errors.length > 0 && !messageOf(error);
    return isList ? errors.slice(0, MAX_LISTED_ERRORS).map(describeOne).join("; ") : describeOne(error);
  } catch {
    return "Failed with a value that is not data";
  }
}

function messageOf(error: unknown): string | undefined {
  const message = typeof error === "string" ? error : (Object(error) as { message?: unknown }).message;
  return typeof message === "string" && /\S/.test(message) ? message : undefined;
}

function describeOne(error: unknown): string {
  const message = messageOf(error) ?? (isError(error) ? String(error.name) : undefined);
  if (message) return message;
  const shown = isRecord(error) && "stack" in error ? { ...error, stack: undefined } : error;
  const json = dataText(shown, "value", MAX_WRITTEN_CHARS);
  if (typeof json === "string") return `Failed with ${json}`;
  // A secret that the cut has split cannot be known, so the text is masked and then cut well before that edge.
  return `Failed with ${maskSecrets(json.start).slice(0, MAX_WRITTEN_CHARS / 4)}…`;
}
