import { checkForm, FLAG, FUNCTION, listOf, type OptionForm } from "../../support/errors/option-form.js";

/** Node sets a longer timer to one millisecond. */
const MAX_TIMER_MS = 2 ** 31 - 1;

const areNames = listOf((name) => typeof name === "string");
const NAMES: OptionForm = [areNames, "a list of tool names"];

const FORMS = {
  showTools: [
    (value) => areNames(value) || typeof value === "boolean",
    "a list of tool names, true or false",
  ],
  showReasoning: FLAG,
  userApproves: NAMES,
  userEdits: NAMES,
  maxAttachmentBytes: [(value) => typeof value === "number" && value >= 0, "a number of bytes from 0 up"],
  heartbeatMs: [
    (value) => typeof value === "number" && value >= 1 && value <= MAX_TIMER_MS,
    `a number from 1 to ${MAX_TIMER_MS}`,
  ],
  select: FUNCTION,
  onError: FUNCTION,
} satisfies Record<string, OptionForm>;

/**
 * Checks the options that the browser's entry points add to those of a run.
 * @throws ConversationError `invalid_request`, for the first that is wrong.
 */
export function checkForms(options: Partial<Record<keyof typeof FORMS, unknown>>): void {
  for (const [name, form] of Object.entries<OptionForm>(FORMS))
    checkForm(name, options[name as keyof typeof FORMS], form);
}
