import type { ContentBlock, ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { mediaKind, type ToolResultPart } from "../support/converse/blocks.js";
import { isTextFormat, mediaNote } from "../support/converse/media.js";
import { toJsonText } from "../support/json/json-text.js";
import { toBase64 } from "../support/values.js";
import type { ToolboxFor } from "../tools/toolbox.js";
import type { OptionsArgument, RunToolsOptions } from "../tools/types.js";

// These shapes are written out, so that the types work without `@anthropic-ai/sdk` and with any version of it.
export interface MessagesTool {
  name: string;
  description?: string;
  input_schema: { type: "object"; [keyword: string]: unknown };
  strict?: boolean;
}

export type ImageType = `image/${"png" | "jpeg" | "gif" | "webp"}`;

export type MessagesResultBlock =
  | { type: "text"; text: string }
  | { type: "image"; source: { type: "base64"; media_type: ImageType; data: string } }
  | {
      type: "document";
      title?: string;
      source:
        | { type: "base64"; media_type: "application/pdf"; data: string }
        | { type: "text"; media_type: "text/plain"; data: string };
    };

export interface MessagesToolResult {
  type: "tool_result";
  tool_use_id: string;
  /** A string, unless the tool gave images or documents. */
  content: string | MessagesResultBlock[];
  is_error: boolean;
}

export interface MessagesBlock {
  type: string;
  id?: unknown;
  name?: unknown;
  input?: unknown;
}

export interface MessagesReply {
  content: readonly MessagesBlock[];
  stop_reason: string | null;
}

export type MessagesOptions<Context> = Omit<RunToolsOptions<Context>, "stopReason"> & {
  stopReason?: string | null;
};

export interface MessagesToolbox<Context = unknown> {
  tools: MessagesTool[];
  /** Runs a reply's `tool_use` blocks. With only its `content`, pass `stopReason`, so that a cut call does not run. */
  runTools: (
    reply: MessagesReply | readonly MessagesBlock[] | string | undefined,
    ...options: OptionsArgument<MessagesOptions<Context>, Context>
  ) => Promise<MessagesToolResult[]>;
}

/** The stop reasons that Converse has other names for. */
const STOP_REASONS = new Map([
  ["pause_turn", "end_turn"],
  ["refusal", "content_filtered"],
  ["schema_enforcement_failed", "malformed_tool_use"],
]);

/** The same tools for Anthropic's Messages API. */
export function toMessagesToolbox<Context>(toolbox: ToolboxFor<Context>): MessagesToolbox<Context>;
export function toMessagesToolbox(toolbox: ToolboxFor<unknown>): MessagesToolbox {
  return {
    tools: (toolbox.toolConfig?.tools ?? []).map(({ toolSpec }) => {
      const { inputSchema, ...rest } = toolSpec ?? {};
      return { ...rest, input_schema: inputSchema?.json } as MessagesTool;
    }),
    async runTools(reply = [], options = {}) {
      const isWhole = typeof reply === "object" && "content" in reply;
      const content = isWhole ? reply.content : reply;
      // A message that is still streaming has no stop reason yet, and its last call may be half written.
      const { stopReason: given, ...rest } = options;
      const stopReason = given ?? (isWhole ? reply.stop_reason : undefined) ?? "";
      const calls = typeof content === "string" ? [] : content.filter(({ type }) => type === "tool_use");
      const parts = calls.map(
        ({ id, name, input }) => ({ toolUse: { toolUseId: id, name, input } }) as ContentBlock,
      );
      const ending = (isWhole || "stopReason" in options) && {
        stopReason: STOP_REASONS.get(stopReason) ?? stopReason,
      };
      return (await toolbox.runTools(parts, { context: undefined, ...rest, ...ending })).map(
        toMessagesResult,
      );
    },
  };
}

function toMessagesResult({
  toolResult: { toolUseId, content, status },
}: ToolResultPart): MessagesToolResult {
  const blocks = content.map(toMessagesBlock);
  return {
    type: "tool_result",
    tool_use_id: toolUseId,
    content: blocks.every((block) => block.type === "text")
      ? blocks.map(({ text }) => text).join("\n")
      : blocks,
    is_error: status === "error",
  };
}

function toMessagesBlock(block: ToolResultContentBlock): MessagesResultBlock {
  const { image, document } = block;
  if (image?.source?.bytes) {
    const media_type = `image/${image.format}` as ImageType;
    return { type: "image", source: { type: "base64", media_type, data: toBase64(image.source.bytes) } };
  }
  const bytes = document?.source?.bytes;
  const text = document?.source?.text ?? document?.source?.content?.map((part) => part.text).join("\n");
  const title = document?.name;
  if (bytes && document?.format === "pdf") {
    return {
      type: "document",
      title,
      source: { type: "base64", media_type: "application/pdf", data: toBase64(bytes) },
    };
  }
  if (text || (bytes && isTextFormat(document?.format ?? "txt"))) {
    const data = text ?? new TextDecoder().decode(bytes);
    return { type: "document", title, source: { type: "text", media_type: "text/plain", data } };
  }
  if (mediaKind(block)) return { type: "text", ...mediaNote(block, "the Messages API cannot take it") };
  return { type: "text", text: block.text ?? toJsonText(block.json ?? block.searchResult) };
}
