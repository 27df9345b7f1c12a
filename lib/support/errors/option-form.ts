import { invalidRequest } from "./conversation-error.js";

/** What an option must be, for callers whom no compiler checks. `wanted` completes "It must be ". */
export type OptionForm = [holds: (value: unknown) => unknown, wanted: string];

export const FLAG: OptionForm = [(value) => typeof value === "boolean", "true or false"];
export const FUNCTION: OptionForm = [(value) => typeof value === "function", "a function"];

export function listOf(isItem: (item: unknown) => boolean): (value: unknown) => boolean {
  return (value) => Array.isArray(value) && value.every(isItem);
}

/** @throws ConversationError `invalid_request`, if the option is given and has another form. */
export function checkForm(name: string, value: unknown, [holds, wanted]: OptionForm): void {
  if (value !== undefined && !holds(value)) throw invalidRequest(`${name} must be ${wanted}.`);
}
