import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import type { Plan, RunHandle } from "../hooks.js";
import type { Middleware } from "../options.js";
import { blocksOf, clientCalls, mediaKind } from "../../support/converse/blocks.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { innerCallIn } from "../../support/converse/inner-call.js";
import { textOfResult } from "../../support/converse/result-text.js";
import type { Warning } from "../../support/converse/warnings.js";
import { lastChars } from "../../support/cut-text.js";
import { READ_RESULT, readResultTool, remarkOnCut } from "./read-result.js";

/** A page is short enough already, and a tool's schema is of no use in part. */
const NEVER_PAGED = [READ_RESULT, "search_tools"];

const PAGED: Warning = {
  code: "result_paged",
  message: "The model was shown a preview of a long result, and can read what maxResultChars kept of it.",
};

/**
 * Middleware that sends only the start and the end of a result that is longer than `previewChars`, and gives the model
 * `read_result` for the rest. The returned and stored history stays whole.
 */
export function pageResults({ previewChars = 4000 }: { previewChars?: number } = {}): Middleware {
  if (!(Number.isInteger(previewChars) && previewChars >= 1)) {
    throw new RangeError("pageResults needs a whole number from 1 up as previewChars.");
  }
  const pagedMessages = new WeakMap<Message, Message>();
  const toolboxes = new WeakMap<RunHandle, { given: Plan["toolbox"]; extended: Plan["toolbox"] }>();

  function paged(message: Message, reply: Message | undefined): Message {
    const known = pagedMessages.get(message);
    if (known) return known;
    const calls = clientCalls(blocksOf(reply)).filter(({ name, input }) =>
      NEVER_PAGED.every((exempt) => exempt !== name && exempt !== innerCallIn(input)?.name),
    );
    const pageable = new Set(calls.map(({ toolUseId }) => toolUseId));
    const content = blocksOf(message).map((block) =>
      pageable.has(block.toolResult?.toolUseId) ? preview(block, previewChars) : block,
    );
    const isChanged = content.some((block, index) => block !== blocksOf(message)[index]);
    const result = isChanged ? { ...message, content } : message;
    pagedMessages.set(message, result);
    return result;
  }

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
      const whole = plan.request.messages ?? [];
      const messages = whole.map((message, index) => paged(message, whole[index - 1]));
      if (messages.some((message, index) => message !== whole[index])) run.warn(PAGED);
      return { ...plan, toolbox: toolbox.extended, request: { ...plan.request, messages } };
    },
  };
}

function preview(block: ContentBlock, previewChars: number): ContentBlock {
  const { toolResult } = block;
  // The model cites a search result by its place in the request.
  if (!toolResult || toolResult.content?.some(({ searchResult }) => searchResult)) return block;
  const whole = textOfResult(toolResult);
  if (whole.length <= previewChars) return block;

  const start = whole.slice(0, Math.ceil(previewChars / 2));
  const end = lastChars(whole, previewChars - start.length);
  const notice = `[Characters ${start.length} to ${whole.length - end.length} of ${whole.length} are not shown. To read them, call ${READ_RESULT} with the toolUseId "${toolResult.toolUseId}".${remarkOnCut(whole)}]`;
  const text = `${start}\n${notice}\n${end}`.toWellFormed();
  return {
    toolResult: { ...toolResult, content: [{ text }, ...(toolResult.content ?? []).filter(mediaKind)] },
  };
}
