import type { ContentBlock, ConversationRole, ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { isBlank, isServerCall, mediaKind, textOf, type AnyBlock } from "../../support/converse/blocks.js";
import { mediaNote, usableMedia } from "../../support/converse/media.js";
import { nameDocument, type UniqueNames } from "../../support/converse/names.js";
import { withoutToolBlock } from "../../support/converse/quoting.js";
import { isTooDeep } from "../../support/converse/tool-input.js";
import { toJsonText } from "../../support/json/json-text.js";
import { isRecord, omit } from "../../support/values.js";

interface BlockSetting {
  /** `result` stands for the inside of a `toolResult`. */
  place: ConversationRole | "result";
  documentNames: UniqueNames;
  report(repair: string): void;
}

/** Gives the blocks that take this one's place, or nothing if it is fine. */
type BlockRepair = (block: ContentBlock, setting: BlockSetting) => ContentBlock[] | undefined | false;

const REPAIRS: [description: string, repair: BlockRepair][] = [
  ["dropped an empty block", dropEmptyBlock],
  ["dropped blank text", dropBlankText],
  ["mended broken characters", mendBrokenCharacters],
  ["replaced unusable media with a note", noteUnusableMedia],
  ["turned a misplaced block into text", quoteMisplacedBlock],
  ["turned a JSON block into text", quoteJson],
  ["dropped a call's type", dropCallType],
  ["renamed a document", renameDocument],
  ["filled an empty result", fillEmptyResult],
];

/** Mends what can be judged one block at a time. */
export function repairBlocks<Block extends AnyBlock>(
  blocks: readonly Block[],
  setting: BlockSetting,
): Block[] {
  const repaired: ContentBlock[] = [];
  function repairFrom(first: number, block: ContentBlock): void {
    for (let next = first; next < REPAIRS.length; next++) {
      const [description, repair] = REPAIRS[next] as (typeof REPAIRS)[number];
      const replacements = repair(block, setting);
      if (!replacements) continue;
      setting.report(description);
      return replacements.forEach((replacement) => repairFrom(next + 1, replacement));
    }
    repaired.push(block);
  }

  for (const block of blocks as readonly ContentBlock[]) {
    const { toolResult } = block;
    const content = toolResult && repairBlocks(toolResult.content ?? [], { ...setting, place: "result" });
    repairFrom(0, toolResult ? { toolResult: { ...toolResult, content } } : block);
  }
  return repaired as Block[];
}

/** This is what the SDK makes of a block that it cannot read. */
function dropEmptyBlock(block: ContentBlock) {
  return Object.values(block).every((member) => member === undefined) && [];
}

function dropBlankText({ text, citationsContent }: ContentBlock) {
  const isEmptyCitation =
    citationsContent && !citationsContent.citations?.length && isBlank(textOf([{ citationsContent }]));
  return ((text !== undefined && isBlank(text)) || isEmptyCitation) && [];
}

/** Half a surrogate pair, as slicing leaves one, makes the request invalid JSON to some models. */
function mendBrokenCharacters({ text }: ContentBlock) {
  return text?.isWellFormed() === false && [{ text: text.toWellFormed() }];
}

function noteUnusableMedia(block: ContentBlock) {
  const usable = usableMedia(block);
  return usable !== block && [usable];
}

function quoteMisplacedBlock(block: ContentBlock, { place }: BlockSetting) {
  if (place === "assistant") return undefined;
  if (block.toolUse) return withoutToolBlock(block);
  if (block.reasoningContent) {
    const text = block.reasoningContent.reasoningText?.text;
    return text && !isBlank(text) ? [{ text: text.toWellFormed() }] : [];
  }
  if (
    place !== "result" ||
    mediaKind(block) ||
    ["text", "json", "searchResult"].some((key) => key in block)
  ) {
    return undefined;
  }
  return block.cachePoint
    ? []
    : [block.audio ? mediaNote(block, "a result cannot hold audio") : { text: toJsonText(block) }];
}

/** Bedrock takes `json` only inside a result, and only an object. */
function quoteJson(block: AnyBlock, { place }: BlockSetting) {
  const { json } = block as ToolResultContentBlock;
  const isFine = json === undefined || (place === "result" && isRecord(json) && !isTooDeep(json));
  return !isFine && [{ text: toJsonText(json) }];
}

/** Bedrock sends the type `tool_use`, which its own request model lacks. */
function dropCallType({ toolUse }: ContentBlock) {
  return toolUse && "type" in toolUse && !isServerCall(toolUse) && [{ toolUse: omit(toolUse, "type") }];
}

function renameDocument(block: ContentBlock, { documentNames }: BlockSetting) {
  const named = nameDocument(block, documentNames);
  return named !== block && [named];
}

function fillEmptyResult({ toolResult }: ContentBlock) {
  if (toolResult?.content?.length !== 0) return undefined;
  const text = toolResult.status === "error" ? "Error: The tool failed and gave no message." : "(no output)";
  return [{ toolResult: { ...toolResult, content: [{ text }] } }];
}
