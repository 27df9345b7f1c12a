import type {
  ContentBlock,
  Message,
  ToolResultBlock,
  ToolResultContentBlock,
  ToolUseBlock,
} from "@aws-sdk/client-bedrock-runtime";
import { toJsonText } from "../json/json-text.js";
import { deepCopy } from "../values.js";

/** A Converse content block that holds a tool's result. */
export interface ToolResultPart {
  toolResult: ToolResultBlock & {
    toolUseId: string;
    content: ToolResultContentBlock[];
    status: "success" | "error";
  };
}

type MediaKind = "image" | "document" | "video";
export type AnyBlock = ContentBlock | ToolResultContentBlock;

/** The SDK types free-form JSON more narrowly than `unknown`. */
export function asDocument(json: unknown): NonNullable<ToolUseBlock["input"]> {
  return json as NonNullable<ToolUseBlock["input"]>;
}

export function mediaKind(block: AnyBlock): MediaKind | undefined {
  if (block.image) return "image";
  return block.document ? "document" : block.video && "video";
}

/** What a block holds. */
export function payloadOf(block: AnyBlock): unknown {
  return Object.values(block).find((member) => member !== undefined);
}

/** Where a file's bytes are. It stays the same object when the file is moved, or put into `guardContent`. */
export function fileSourceOf(block: AnyBlock): object | undefined {
  return (block.image ?? block.document ?? block.video ?? (block as ContentBlock).guardContent?.image)
    ?.source;
}

export function blocksOf(message: Message | undefined): ContentBlock[] {
  return message?.content ?? [];
}

/** Bedrock marks ordinary calls as `tool_use` or not at all, so only this one type tells. */
export function isServerCall(call: ToolUseBlock): boolean {
  return call.type === "server_tool_use";
}

export function clientCalls(blocks: readonly ContentBlock[] = []): ToolUseBlock[] {
  return blocks.flatMap(({ toolUse }) => (toolUse && !isServerCall(toolUse) ? [toolUse] : []));
}

export function isBlank(text: string | undefined): boolean {
  return !text || !/\S/.test(text);
}

/** What a turn says, cited passages included. */
export function textOf(blocks: readonly ContentBlock[]): string {
  return blocks.map((block) => block.text ?? textOf(block.citationsContent?.content ?? [])).join("");
}

export function errorResult(toolUseId: string, text: string): ToolResultPart {
  return { toolResult: { toolUseId, content: [{ text }], status: "error" } };
}

/** Adds a message to the list. Turns of one role become one, since some models want roles to alternate. */
export function appendMessage(messages: Message[], message: Message): void {
  const last = messages.at(-1);
  if (blocksOf(message).length === 0) return;
  if (last?.role !== message.role) messages.push(message);
  else
    messages[messages.length - 1] = {
      ...message,
      ...last,
      content: [...blocksOf(last), ...blocksOf(message)],
    };
}

export function resultIn(messages: readonly Message[], toolUseId: string): ToolResultBlock | undefined {
  return messages.flatMap(blocksOf).find(({ toolResult }) => toolResult?.toolUseId === toolUseId)?.toolResult;
}

/** For someone who might change them. A caller's own fields on a message are not ours to copy. */
export function copyMessages(messages: readonly Message[]): Message[] {
  return messages.map((message) => ({ ...message, content: deepCopy(message.content) }));
}

export const BESIDE_DOCUMENT = "(See the attached document.)";

/** Bedrock refuses a document that has no text beside it. */
export function withTextBesideDocuments(content: ContentBlock[]): ContentBlock[] {
  const isFine = !content.some((block) => block.document) || content.some((block) => block.text);
  return isFine ? content : [...content, { text: BESIDE_DOCUMENT }];
}

/** A result this short stays whole: it is often the only record that something was done. */
export const SHORT_RESULT_CHARS = 500;

export function textOfResult({ content = [] }: ToolResultBlock): string {
  return content
    .flatMap((part) => (mediaKind(part) ? [] : (part.text ?? toJsonText(part.json ?? part))))
    .join("\n");
}

/** The tools that these system messages leave withdrawn. */
export function removedIn(systemMessages: Pick<Message, "content">[] = []): Set<string> {
  const removed = new Set<string>();
  for (const { toolRemoval, toolAddition } of systemMessages.flatMap(({ content }) => content ?? [])) {
    if (toolRemoval) removed.add(toolRemoval.tool?.name ?? "");
    if (toolAddition) removed.delete(toolAddition.tool?.name ?? "");
  }
  return removed;
}
