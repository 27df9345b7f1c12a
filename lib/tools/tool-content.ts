import type { ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { fitBlocks } from "../messages/fit-blocks.js";

/** What `toolContent` returns. It brings its own fitting along, so a program without it bundles none. */
export class ToolContent {
  constructor(
    readonly blocks: readonly ToolResultContentBlock[],
    readonly fittedTo: (maxChars: number) => ToolResultContentBlock[],
  ) {}
}

/** Return this from a tool to answer with Converse's own result blocks: images, documents, or unquoted text. */
export function toolContent(blocks: readonly ToolResultContentBlock[]): ToolContent {
  return new ToolContent(blocks, (maxChars) => fitBlocks(blocks, maxChars));
}
