import { textOfResult } from "../../support/converse/result-text.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { toToolCall } from "../../tools/run-tools.js";
import { toolSetBehind, type ToolSet } from "../../tools/tool-set.js";
import type { View } from "../../view/blocks.js";
import type { Omission } from "../../view/omissions.js";
import { READ_RESULT } from "../../view/placeholders.js";
import { view } from "../../view/view.js";
import { HOOK_MESSAGES, type OwnHandle, type Plan, type RunHandle } from "../hooks.js";
import type { Middleware } from "../options.js";
import { readResultTool } from "./read-result.js";

/**
 * Middleware that sends only the start and the end of a result that is longer than `previewChars`, and gives the model
 * `read_result` for the rest. The returned and stored history stays whole.
 */
export function pageResults({ previewChars = 4000 }: { previewChars?: number } = {}): Middleware {
  if (!(Number.isInteger(previewChars) && previewChars >= 1)) {
    throw new RangeError("pageResults needs a whole number from 1 up as previewChars.");
  }
  const toolboxes = new WeakMap<RunHandle, { given: Plan["toolbox"]; extended: Plan["toolbox"] }>();

  return {
    plan(plan, run) {
      let toolbox = toolboxes.get(run);
      if (toolbox?.given !== plan.toolbox) {
        if (plan.toolbox.toolConfig?.tools?.some(({ toolSpec }) => toolSpec?.name === READ_RESULT)) {
          throw invalidRequest(
            `pageResults adds a tool named ${READ_RESULT}, and the toolbox has one. Rename yours.`,
          );
        }
        const extended = plan.toolbox.with([readResultTool(() => run.messages, previewChars)]);
        toolbox = { given: plan.toolbox, extended };
        toolboxes.set(run, toolbox);
      }
      const hookMessages = (run as OwnHandle)[HOOK_MESSAGES];
      const blocks = hookMessages.takeBack(plan.request.messages);
      const previews = previewsIn(blocks, toolSetBehind(toolbox.extended.runTool), previewChars);
      const messages =
        previews.length > 0 ? hookMessages.handOut(view(blocks, previews, run.warn)) : plan.request.messages;
      return { ...plan, toolbox: toolbox.extended, request: { ...plan.request, messages } };
    },
  };
}

function previewsIn(blocks: View, tools: ToolSet<unknown> | undefined, maxChars: number): Omission[] {
  const names = new Map<string | undefined, string | undefined>();
  return blocks.flatMap(({ id, part, block: { toolUse, toolResult } }): Omission[] => {
    if (toolUse) names.set(toolUse.toolUseId, tools?.inner(toToolCall(toolUse)).name);
    if (!toolResult || part.kind !== "results" || textOfResult(toolResult).length <= maxChars) return [];
    // The model cites a search result by its place in the request.
    const isCited = toolResult.content?.some(({ searchResult }) => searchResult);
    if (isCited || tools?.find(names.get(toolResult.toolUseId) ?? "")?.paged === false) return [];
    return [{ from: id, form: "preview", maxChars, why: "paged", since: id }];
  });
}
