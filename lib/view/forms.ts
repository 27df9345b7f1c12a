// What one omission leaves of one block, and the warning that follows.
import type { ContentBlock, ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { factsOf } from "../history/parts.js";
import {
  asDocument,
  isBlank,
  isServerCall,
  mediaKind,
  SHORT_RESULT_CHARS,
  textOf,
  textOfResult,
  type AnyBlock,
} from "../support/converse/blocks.js";
import { mediaNote } from "../support/converse/media.js";
import { quoted } from "../support/converse/quoting.js";
import {
  fileLeftOut,
  historyShortened,
  reasoningLeftOut,
  type Warn,
  type Warning,
} from "../support/converse/warnings.js";
import { cutText } from "../support/cut-text.js";
import { toJsonText } from "../support/json/json-text.js";
import { isWords, type ViewBlock } from "./blocks.js";
import type { Omission } from "./omissions.js";
import { briefInput, CLEARED_RESULT, previewOf } from "./placeholders.js";

const REASONS: Record<Omission["why"], string> = {
  refused: "the model refused it",
  unknown: "Bedrock refused the request that held it",
  tooLong: "it does not fit in the context",
  tooMany: "the request holds more files than the model takes",
  stale: "what came before it has changed",
  filtered: "a content filter stopped an exchange",
  paged: "a result is long",
  compacted: "it was compacted",
};

export const STALE_REASONING = /* @__PURE__ */ reasoningLeftOut(REASONS.stale);

export const SIMPLIFIED: Warning = {
  code: "request_simplified",
  message: "Bedrock refused this conversation's request, so it is sent in a plainer form.",
};

const PAGED: Warning = {
  code: "result_paged",
  message: "The model was shown a preview of a long result, and can read what maxResultChars kept of it.",
};

/** The same item if the omission does not concern it, and `undefined` if nothing is left. */
export function inForm(item: ViewBlock, omission: Omission, warn: Warn): ViewBlock | undefined {
  const { form, why, keepsWords } = omission;
  if (form === "nothing" && keepsWords && isWords(item))
    // A system message may stand only just before a reply.
    return item.part.kind === "system" ? rewritten(item, asText(item.block)) : item;

  const block = form === "nothing" ? undefined : blockInForm(item, omission, warn);
  if (block === item.block) return item;
  if (why === "unknown") warn(SIMPLIFIED);
  else if (why === "paged") warn(PAGED);
  else if (why === "compacted") warn(historyShortened(REASONS[why]));
  if (form === "nothing" || (form === "brief" && !block)) warn(historyShortened(REASONS[why]));
  else if (item.block.reasoningContent) warn(reasoningLeftOut(REASONS[why]));
  return rewritten(item, block);
}

function rewritten(item: ViewBlock, block: ContentBlock | undefined): ViewBlock | undefined {
  if (!block) return undefined;
  if (item.part.kind === "system") {
    const text = `[A system message: ${block.text}]`;
    return { id: item.id, part: { ...item.part, kind: "added" }, block: { text }, isRewritten: true };
  }
  return { ...item, block, isRewritten: item.isRewritten || block.text !== item.block.text };
}

function blockInForm(item: ViewBlock, omission: Omission, warn: Warn): ContentBlock | undefined {
  const { block } = item;
  const { form, why, inner } = omission;
  if (block.reasoningContent) return form === "cut" || form === "preview" ? block : undefined;
  if (form === "no reasoning") return block;

  function withoutFiles<Block extends AnyBlock>(part: Block, index?: number): Block | { text: string } {
    const isMeant = (form === "plain" || form === "brief") && (inner === undefined || inner === index);
    if (!isMeant || !(mediaKind(part) ?? "audio" in part)) return part;
    warn(fileLeftOut(REASONS[why]));
    return mediaNote(part, REASONS[why]);
  }

  const { toolUse, toolResult } = block;
  if (toolResult) {
    const given = toolResult.content ?? [];
    const content = withLessText(item, given.map(withoutFiles), omission, warn);
    const isSame = content.length === given.length && content.every((part, index) => part === given[index]);
    const result = isSame ? block : { toolResult: { ...toolResult, content } };
    return form === "plain" && inner === undefined ? asText(result) : result;
  }
  if (form === "plain") return inner === undefined ? asText(withoutFiles(block)) : block;
  if (form !== "brief" || !toolUse || isServerCall(toolUse)) return withoutFiles(block);
  const input = asDocument(briefInput(toolUse.input));
  if (input === toolUse.input) return block;
  warn(historyShortened(REASONS[why]));
  return { toolUse: { ...toolUse, input } };
}

function withLessText(
  { part, block }: ViewBlock,
  content: ToolResultContentBlock[],
  { form, why, maxChars = SHORT_RESULT_CHARS }: Omission,
  warn: Warn,
): ToolResultContentBlock[] {
  if (form === "plain" || part.kind !== "results") return content;
  const { toolUseId } = block.toolResult ?? {};
  // The model must still know that an approver changed the call.
  const own = factsOf(part, toolUseId).editedInput ? content.slice(0, -1) : content;
  const whole = textOfResult({ toolUseId, content: own });
  if (whole.length <= maxChars) return content;

  if (form !== "preview") warn(historyShortened(REASONS[why]));
  const text =
    form === "brief"
      ? CLEARED_RESULT
      : form === "cut"
        ? cutText(whole, maxChars)
        : previewOf(whole, toolUseId, maxChars);
  return [{ text }, ...own.filter(mediaKind), ...content.slice(own.length)];
}

function asText(block: ContentBlock): ContentBlock | undefined {
  if (block.toolUse ?? block.toolResult) return quoted(block)[0];
  if (block.text !== undefined) return block;
  const text = block.citationsContent ? textOf([block]) : toJsonText(block);
  return block.cachePoint || isBlank(text) ? undefined : { text };
}
