import { invalidRequest } from "../../messages/conversation-error.js";

/** Node sets a longer timer to one millisecond. */
const MAX_TIMER_MS = 2 ** 31 - 1;

interface Form {
  wanted: string;
  fits(value: unknown): boolean;
}

const FUNCTION: Form = { wanted: "a function", fits: (value) => typeof value === "function" };
const BOOLEAN: Form = { wanted: "true or false", fits: (value) => typeof value === "boolean" };
const NAMES: Form = {
  wanted: "a list of tool names",
  fits: (value) => Array.isArray(value) && value.every((name) => typeof name === "string"),
};

const FORMS = {
  showTools: {
    wanted: `${NAMES.wanted}, ${BOOLEAN.wanted}`,
    fits: (value) => NAMES.fits(value) || BOOLEAN.fits(value),
  },
  showReasoning: BOOLEAN,
  userApproves: NAMES,
  userEdits: NAMES,
  maxAttachmentBytes: {
    wanted: "a number of bytes from 0 up",
    fits: (value) => typeof value === "number" && value >= 0,
  },
  heartbeatMs: {
    wanted: `a number from 1 to ${MAX_TIMER_MS}`,
    fits: (value) => typeof value === "number" && value >= 1 && value <= MAX_TIMER_MS,
  },
  select: FUNCTION,
  onError: FUNCTION,
} satisfies Record<string, Form>;

/**
 * Checks the options that the browser's entry points add to those of a run.
 * @throws ConversationError `invalid_request`, for the first that is wrong.
 */
export function checkForms(options: Partial<Record<keyof typeof FORMS, unknown>>): void {
  for (const [name, form] of Object.entries<Form>(FORMS)) {
    const value = options[name as keyof typeof FORMS];
    if (value !== undefined && !form.fits(value)) throw invalidRequest(`${name} must be ${form.wanted}.`);
  }
}
