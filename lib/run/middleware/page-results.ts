import type { ToolResultBlock } from "@aws-sdk/client-bedrock-runtime";
import { textOfResult } from "../../support/converse/blocks.js";
import type { Warn } from "../../support/converse/warnings.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { defineTool, type Tool } from "../../tools/define-tool.js";
import { toolContent } from "../../tools/results/fit-blocks.js";
import { toToolCall } from "../../tools/run-tools.js";
import { throughGateway, toolSetBehind, type ToolSet } from "../../tools/tool-set.js";
import type { View, ViewBlock } from "../../view/blocks.js";
import { inForm } from "../../view/forms.js";
import { READ_RESULT, remarkOnCut } from "../../view/placeholders.js";
import { OWN, type OwnHandle, type Plan, type RunHandle } from "../hooks.js";
import type { Middleware } from "../options.js";

/**
 * Middleware that sends only the start and the end of a result that is longer than `previewChars`, and gives the model
 * `read_result` for the rest. The returned and stored history stays whole.
 */
export function pageResults({ previewChars = 4000 }: { previewChars?: number } = {}): Middleware {
  if (!(Number.isInteger(previewChars) && previewChars >= 1)) {
    throw new RangeError("pageResults needs a whole number from 1 up as previewChars.");
  }
  const toolboxes = new WeakMap<RunHandle, { given: Plan["toolbox"]; extended: Plan["toolbox"] }>();
  const previewers = new WeakMap<RunHandle, Previewer>();

  return {
    plan(plan, run) {
      let toolbox = toolboxes.get(run);
      if (toolbox?.given !== plan.toolbox) {
        if (plan.toolbox.toolConfig?.tools?.some(({ toolSpec }) => toolSpec?.name === READ_RESULT)) {
          throw invalidRequest(
            `pageResults adds a tool named ${READ_RESULT}, and the toolbox has one. Rename yours.`,
          );
        }
        const extended = plan.toolbox.with([
          readResultTool((id) => (run as OwnHandle)[OWN].journal.resultOf(id), previewChars),
        ]);
        toolbox = { given: plan.toolbox, extended };
        toolboxes.set(run, toolbox);
      }
      const hookMessages = (run as OwnHandle)[OWN].hookMessages;
      const blocks = hookMessages.takeBack(plan.request.messages);
      const preview = previewers.get(run) ?? previewer(previewChars, run.warn);
      previewers.set(run, preview);
      const shown = withPreviews(blocks, toolSetBehind(toolbox.extended.runTool)!, preview);
      const isWhole = shown.every((item, index) => item === blocks[index]);
      const messages = isWhole ? plan.request.messages : hookMessages.handOut(shown);
      return { ...plan, toolbox: toolbox.extended, request: { ...plan.request, messages } };
    },
  };
}

function withPreviews(blocks: View, tools: ToolSet, preview: Previewer): View {
  const unpagedIds = new Set<string | undefined>();
  return blocks.map((item) => {
    const { toolUse, toolResult } = item.block;
    if (toolUse && tools.find(throughGateway(toToolCall(toolUse), tools).name)?.paged === false)
      unpagedIds.add(toolUse.toolUseId);
    return toolResult && !unpagedIds.has(toolResult.toolUseId) ? preview(item) : item;
  });
}

/** Gives a result's preview, or the result itself if it needs none. */
type Previewer = (result: ViewBlock) => ViewBlock;

/** Each result is read once. Its preview stays the same object, so later steps do not compare or serialise it again. */
function previewer(maxChars: number, warn: Warn): Previewer {
  const known = new WeakMap<ViewBlock, ViewBlock>();
  return (item) => {
    const { id, block } = item;
    // The model cites a search result by its place in the request.
    if (block.toolResult?.content?.some(({ searchResult }) => searchResult)) return item;
    const shown =
      known.get(item) ??
      inForm(item, { from: id, form: "preview", maxChars, why: "paged", since: id }, warn)!;
    known.set(item, shown);
    return shown;
  };
}

const INPUT_SCHEMA = {
  type: "object",
  properties: {
    toolUseId: { type: "string", description: "The id of the call whose result you want to read." },
    offset: { type: "integer", minimum: 0, description: "The character to start at. Default 0." },
    find: {
      type: "string",
      description: "Exact text, not a pattern. You get its first match from offset on.",
    },
  },
  required: ["toolUseId"],
} as const;

/** It reads the history, which holds each result whole whatever a request leaves out. */
function readResultTool(
  resultOf: (toolUseId: string) => Promise<ToolResultBlock | undefined>,
  pageChars: number,
): Tool {
  // A long result is read page by page, and writing its JSON takes far longer than finding a page.
  const texts = new WeakMap<ToolResultBlock, string>();
  return defineTool({
    name: READ_RESULT,
    description:
      "Reads more of an earlier tool result that is shown only in part, or that was cleared to save room.",
    inputSchema: INPUT_SCHEMA,
    paged: false,
    async run({ toolUseId, offset = 0, find }) {
      const result = await resultOf(toolUseId);
      if (!result) throw new Error(`No earlier result has the toolUseId ${JSON.stringify(toolUseId)}.`);
      const text = texts.get(result) ?? textOfResult(result);
      texts.set(result, text);
      if (offset >= text.length) throw new Error(`That result has only ${text.length} characters.`);
      return toolContent([
        { text: find ? pageAround(text, find, offset, pageChars) : page(text, offset, pageChars) },
      ]);
    },
  });
}

function pageAround(text: string, find: string, offset: number, pageChars: number): string {
  // Most results are JSON text, in which a quote, a backslash or a line break is escaped.
  const forms = [find, JSON.stringify(find).slice(1, -1)];
  const matches = forms.map((form) => text.indexOf(form, offset)).filter((index) => index >= 0);
  if (matches.length === 0)
    return `[That text was not found from character ${offset} on, of ${text.length}.${remarkOnCut(text)}]`;
  const match = Math.min(...matches);
  const lead = Math.max(Math.floor((pageChars - find.length) / 2), 0);
  return `[Found at character ${match}.] ${page(text, Math.max(match - lead, 0), pageChars)}`;
}

function page(text: string, offset: number, pageChars: number): string {
  const start = wholeCharacterAt(text, offset);
  const end = Math.min(wholeCharacterAt(text, start + Math.max(pageChars, 2)), text.length);
  return `[Characters ${start} to ${end} of ${text.length}:]\n${text.slice(start, end)}`;
}

/** An index inside a surrogate pair moves to that pair's start. */
function wholeCharacterAt(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}
