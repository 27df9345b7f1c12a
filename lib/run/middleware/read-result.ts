import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../../support/converse/blocks.js";
import { textOfResult } from "../../support/converse/result-text.js";
import { defineTool, type Tool } from "../../tools/define-tool.js";
import { toolContent } from "../../tools/results/tool-content.js";
import { READ_RESULT, remarkOnCut } from "../../view/placeholders.js";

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
export function readResultTool(history: () => readonly Message[], pageChars: number): Tool {
  return defineTool({
    name: READ_RESULT,
    description:
      "Reads more of an earlier tool result that is shown only in part, or that was cleared to save room.",
    inputSchema: INPUT_SCHEMA,
    paged: false,
    run({ toolUseId, offset = 0, find }) {
      const blocks = history().flatMap(blocksOf);
      const result = blocks.find(({ toolResult }) => toolResult?.toolUseId === toolUseId)?.toolResult;
      if (!result) throw new Error(`No earlier result has the toolUseId ${JSON.stringify(toolUseId)}.`);
      const text = textOfResult(result);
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
