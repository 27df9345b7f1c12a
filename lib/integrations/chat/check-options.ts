import { invalidRequest } from "../../support/errors/conversation-error.js";
import { checkForms } from "./option-forms.js";
import type { ChatOptions } from "./options.js";

const TOOL_LISTS = ["showTools", "userApproves", "userEdits"] as const;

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
