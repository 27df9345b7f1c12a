import { isDeepStrictEqual } from "node:util";
import type { DocumentFormat, ImageFormat, ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { bareMediaType, DOCUMENT_TYPES } from "../../support/converse/media.js";
import { resultLost } from "../../support/errors/tool-failure.js";
import { fromBase64, isRecord, parseJson } from "../../support/values.js";
import { toolContent, type ToolContent } from "../../tools/results/fit-blocks.js";

/** An MCP tool's result as Converse's blocks. It throws the text of a result with `isError`. */
export function readResult(result: unknown): ToolContent {
  let blocks: ToolResultContentBlock[];
  try {
    blocks = blocksOf(result);
  } catch (error) {
    throw resultLost(error);
  }
  if (isRecord(result) && result.isError) {
    throw new Error(blocks.flatMap(({ text }) => text ?? []).join("\n") || "The MCP tool failed.");
  }
  return toolContent(blocks);
}

function blocksOf(result: unknown): ToolResultContentBlock[] {
  if (!isRecord(result)) throw new Error("It is not an object.");
  const content = result.content ?? [];
  if (!Array.isArray(content)) throw new Error("Its content is not a list.");
  const blocks = content.map(toBlock);
  return [...blocks, ...structuredBlocks(result.structuredContent, blocks)];
}

/** Servers should repeat structured content as text, and some do not. */
function structuredBlocks(structured: unknown, blocks: ToolResultContentBlock[]): ToolResultContentBlock[] {
  if (structured === undefined) return [];
  // Beside other content, `null` is how some servers write a field that they did not set.
  if (structured === null && blocks.length > 0) return [];
  const json = JSON.stringify(structured);
  const value = parseJson(json);
  const isRepeated = blocks.some(
    ({ text }) => text && (text === value || isDeepStrictEqual(parseJson(text), value)),
  );
  return isRepeated ? [] : [{ text: json }];
}

/** A link, and any block that is new or malformed, goes as its JSON. */
function toBlock(block: unknown): ToolResultContentBlock {
  const { type, text, data, mimeType, resource } = isRecord(block) ? block : {};
  if (type === "text" && typeof text === "string") return { text };
  if ((type === "image" || type === "audio") && typeof data === "string") {
    return fromBinary(data, mimeType, `The ${type}`);
  }
  if (type === "resource" && isRecord(resource)) {
    const name = typeof resource.uri === "string" ? resource.uri : "The resource";
    if (typeof resource.text === "string") return { text: `${name}:\n${resource.text}` };
    if (typeof resource.blob === "string") return fromBinary(resource.blob, resource.mimeType, name);
  }
  return { text: JSON.stringify(block) };
}

function fromBinary(base64: string, mediaType: unknown, name: string): ToolResultContentBlock {
  const type = typeof mediaType === "string" ? bareMediaType(mediaType) : "unknown type";
  const source = { bytes: fromBase64(base64) };
  const format = (Object.keys(DOCUMENT_TYPES) as DocumentFormat[]).find(
    (known) => DOCUMENT_TYPES[known] === type,
  );
  if (format && !type.startsWith("text/"))
    return { document: { format, name: name.split("/").at(-1), source } };
  if (type.startsWith("image/") && type !== "image/svg+xml")
    return { image: { format: type.slice(6) as ImageFormat, source } };
  if (/^text\/|[/+](json|xml)$/.test(type))
    return { text: `${name}:\n${new TextDecoder().decode(source.bytes)}` };
  return { text: `[${name} (${type}, ${source.bytes.length} bytes) is left out: the model cannot read it.]` };
}
