import { invalidRequest } from "../../support/errors/conversation-error.js";
import { checkForm, FLAG, FUNCTION, listOf, type OptionForm } from "../../support/errors/option-form.js";
import type { ChatOptions } from "./options.js";

/** Node sets a longer timer to one millisecond. */
const MAX_TIMER_MS = 2 ** 31 - 1;

const TOOL_LISTS = ["showTools", "userApproves", "userEdits"] as const;

const areNames = listOf((name) => typeof name === "string");
const NAMES: OptionForm = [areNames, "a list of tool names"];

/** The options that the browser's entry points add to those of a run. */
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
  onError: FUNCTION,
} satisfies Record<string, OptionForm>;

export const CHAT_ONLY = Object.keys(FORMS) as (keyof typeof FORMS)[];

/** @throws ConversationError `invalid_request`, for the first option that is wrong. */
export function checkForms(options: Partial<Record<keyof typeof FORMS, unknown>>): void {
  for (const name of CHAT_ONLY) checkForm(name, options[name], FORMS[name]);
}

/**
 * The run checks its own options.
 * @throws ConversationError `invalid_request`, for the first option that is wrong.
 */
export function checkChatOptions<Context>(options: ChatOptions<Context>): void {
  if (!options.store || !options.conversationId) {
    throw invalidRequest("chatResponse needs a store and a conversationId.");
  }
  checkForms(options);
  if (!areToolsKnown(options)) return;
  for (const option of TOOL_LISTS) {
    const names = options[option];
    const unknown = typeof names === "object" ? names.find((name) => !hasTool(options, name)) : undefined;
    if (unknown !== undefined) {
      throw invalidRequest(`${option} names ${JSON.stringify(unknown)}, but the toolbox has no such tool.`);
    }
  }
}

/** A hook may add a tool at any step. A malformed toolbox or middleware is for the run to refuse, by its own name. */
function areToolsKnown<Context>({ toolbox, middleware = [] }: ChatOptions<Context>): boolean {
  if (toolbox && typeof toolbox.only !== "function") return false;
  if (!Array.isArray(middleware)) return false;
  const layers: ChatOptions<Context>["middleware"] = middleware;
  return layers.every((layer) => layer && !layer.plan && !layer.run);
}

function hasTool<Context>({ toolbox, toolConfig }: ChatOptions<Context>, name: string): boolean {
  if (toolConfig?.tools?.some(({ toolSpec, systemTool }) => (toolSpec ?? systemTool)?.name === name))
    return true;
  try {
    // Unlike the toolbox's `toolConfig`, this knows hidden tools.
    return toolbox?.only([name]) !== undefined;
  } catch {
    return false;
  }
}
