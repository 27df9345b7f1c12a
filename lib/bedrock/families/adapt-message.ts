import { hash } from "node:crypto";
import type {
  ContentBlock,
  Message,
  ToolResultBlock,
  ToolResultContentBlock,
} from "@aws-sdk/client-bedrock-runtime";
import {
  asDocument,
  blocksOf,
  isServerCall,
  mediaKind,
  withTextBesideDocuments,
  type AnyBlock,
} from "../../support/converse/blocks.js";
import { mediaNote } from "../../support/converse/media.js";
import { quoted } from "../../support/converse/quoting.js";
import { fileLeftOut, type Warn } from "../../support/converse/warnings.js";
import { toJsonText } from "../../support/json/json-text.js";
import { isRecord, omit } from "../../support/values.js";
import type { WireNames } from "./adapt-tools.js";
import type { Traits } from "./families.js";

export interface Adaptation {
  traits: Traits;
  /** Bedrock refuses tool blocks in a request that has no tools. */
  hasTools: boolean;
  names: WireNames;
  /** The blocks of the question. An answer that ignored them would be wrong, so Bedrock may refuse them. */
  asked: ReadonlySet<AnyBlock>;
  warn: Warn;
}

/** A message as this model takes it, which may be several. The history keeps the original. */
export function adaptMessage(message: Message, adaptation: Adaptation): Message[] {
  const { role } = message;
  const { traits, hasTools } = adaptation;
  let blocks = hasTools ? blocksOf(message) : blocksOf(message).flatMap(quoted);
  if (!traits.longIds) blocks = blocks.map(withShortId);
  if (role === "assistant") return [{ role, content: adaptReply(blocks, adaptation) }];

  const moved: ContentBlock[] = [];
  const results = blocks.flatMap(({ toolResult }) =>
    toolResult ? [adaptResult(toolResult, moved, adaptation)] : [],
  );
  const others = blocks
    .filter((block) => !block.toolResult)
    .map((block) => noteFor(block, adaptation) ?? block);
  const rest: ContentBlock[] = withTextBesideDocuments([...moved, ...others]);
  if (traits.contentBesideResult || results.length === 0) return [{ role, content: [...results, ...rest] }];
  if (rest.every((block) => block.cachePoint)) return [{ role, content: results }];
  return [
    { role, content: results },
    { role: "assistant", content: [{ text: "I have the tool results." }] },
    { role, content: rest },
  ];
}

function adaptReply(blocks: ContentBlock[], { traits, names, warn }: Adaptation): ContentBlock[] {
  const dropsText = !traits.textBesideCall && blocks.some((block) => block.toolUse);
  const withoutMedia = <Block extends AnyBlock>(block: Block) => {
    if (!mediaKind(block)) return block;
    const why = "only a user's turn can hold it";
    warn(fileLeftOut(why));
    return mediaNote(block, why);
  };
  const adapted = blocks.flatMap((block): ContentBlock[] => {
    const { reasoningContent: reasoning, toolUse, toolResult } = block;
    if (reasoning) {
      // Unsigned reasoning goes to no model: several refuse it, and none is known to need it.
      const isTaken = reasoning.redactedContent
        ? traits.redactedReasoning
        : traits.signedReasoning && reasoning.reasoningText?.signature;
      return isTaken ? [block] : [];
    }
    if (toolUse)
      return [
        { toolUse: { ...toolUse, name: names.toWire(toolUse.name), input: withoutEmptyKeys(toolUse.input) } },
      ];
    if (toolResult) {
      const result = { ...toolResult, content: toolResult.content?.map(withoutMedia) };
      return [{ toolResult: traits.resultStatus ? result : omit(result, "status") }];
    }
    if (!dropsText || !isText(block)) return [withoutMedia(block)];
    warn({
      code: "text_left_out",
      message: "Text beside a call was left out of the request: this model refuses it.",
    });
    return [];
  });
  if (adapted.every((block) => block.cachePoint)) return [{ text: "(no reply)" }];
  return traits.textAfterCall ? adapted : withTextFirst(adapted);
}

const isText = (block: ContentBlock) => Boolean(block.text ?? block.citationsContent);

/** Only text moves, so reasoning keeps its place among the calls. */
function withTextFirst(blocks: ContentBlock[]): ContentBlock[] {
  const firstCall = blocks.findIndex(({ toolUse }) => toolUse && !isServerCall(toolUse));
  if (firstCall < 0) return blocks;
  const rest = blocks.slice(firstCall);
  return [...blocks.slice(0, firstCall), ...rest.filter(isText), ...rest.filter((block) => !isText(block))];
}

/** Models write the key "" in a call's input, and Bedrock refuses to take it back. */
function withoutEmptyKeys(json: unknown): ReturnType<typeof asDocument> {
  if (Array.isArray(json)) return json.map(withoutEmptyKeys);
  if (!isRecord(json) || ArrayBuffer.isView(json)) return asDocument(json);
  return Object.fromEntries(
    Object.entries(json).map(([key, value]) => [key || "(empty)", withoutEmptyKeys(value)]),
  );
}

/** Media that cannot stay inside the result is added to `moved`. */
function adaptResult(result: ToolResultBlock, moved: ContentBlock[], adaptation: Adaptation): ContentBlock {
  const { traits } = adaptation;
  const failed = result.status === "error";
  const content = (result.content ?? []).map((block): ToolResultContentBlock => {
    if (block.searchResult && !traits.searchResults) return { text: toJsonText(block.searchResult) };
    if (block.json) return { json: withoutEmptyKeys(block.json) };
    const kind = mediaKind(block);
    if (!kind) return block;
    const note = noteFor(block, adaptation);
    // Claude takes only text in an error result. It ignores an S3 document in any result, and refuses one elsewhere.
    const mayStay = traits[kind] === "inside" && !failed && !block.document?.source?.s3Location;
    if (note || mayStay) return note ?? block;
    moved.push({ text: `[The ${kind} from tool call ${result.toolUseId}:]` }, block as ContentBlock);
    return { text: `[The ${kind} follows the tool results.]` };
  });
  if (traits.resultStatus) return { toolResult: { ...result, content } };
  if (failed && !content[0]?.text?.startsWith("Error")) content.unshift({ text: "Error:" });
  return { toolResult: { ...omit(result, "status"), content } };
}

function noteFor(block: AnyBlock, { traits, asked, warn }: Adaptation): { text: string } | undefined {
  const why = asked.has(block) ? undefined : whyNotTaken(block, traits);
  if (!why) return undefined;
  warn(fileLeftOut(why));
  return mediaNote(block, why);
}

/** For a file that the model does not take anywhere. */
export function whyNotTaken(block: AnyBlock, traits: Traits): string | undefined {
  const kind = mediaKind(block);
  if ((block.image?.source?.bytes?.length ?? 0) > traits.maxImageBytes)
    return "it is too large for this model";
  const isOutOfReach = !traits.s3Documents && block.document?.source?.s3Location;
  return kind && (traits[kind] === "none" || isOutOfReach) ? "this model cannot read it" : undefined;
}

function withShortId(block: ContentBlock): ContentBlock {
  const { toolUse, toolResult } = block;
  const shorten = (id = "") => hash("sha256", id, "hex").slice(0, 9);
  if (toolUse) return { toolUse: { ...toolUse, toolUseId: shorten(toolUse.toolUseId) } };
  return toolResult ? { toolResult: { ...toolResult, toolUseId: shorten(toolResult.toolUseId) } } : block;
}
