import type { ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";

/** What `toolContent` returns. */
export class ToolContent {
  constructor(readonly blocks: readonly ToolResultContentBlock[]) {}
}

/** Return this from a tool to answer with Converse's own result blocks: images, documents, or unquoted text. */
export function toolContent(blocks: readonly ToolResultContentBlock[]): ToolContent {
  return new ToolContent(blocks);
}
