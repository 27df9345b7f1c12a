import type {
  CitationLocation,
  ContentBlock,
  Message,
  ToolResultBlock,
  ToolResultContentBlock,
  ToolUseBlock,
} from "@aws-sdk/client-bedrock-runtime";
import { deepCopy } from "../values.js";
import { toJsonText } from "../json/json-text.js";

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

/** A call or a result as ordinary content, for places where Bedrock takes no tool block. */
export function withoutToolBlock(block: ContentBlock): ContentBlock[] {
  const { toolUse, toolResult } = block;
  if (toolUse)
    return [{ text: `[Tool call ${toolUse.toolUseId}: ${toolUse.name} ${toJsonText(toolUse.input)}]` }];
  if (!toolResult) return [block];
  const label = `[${toolResult.status === "error" ? "Error from" : "Result of"} tool call ${toolResult.toolUseId}]`;
  const content = (toolResult.content ?? []).map((part) =>
    part.text !== undefined || mediaKind(part) ? part : { text: toJsonText(part.json ?? part) },
  );
  return [{ text: label }, ...(content as ContentBlock[])];
}

/** The same for a request. A result then stands in a user's turn, so it is fenced, and nothing in it can end the fence. */
export function quoted(block: ContentBlock): ContentBlock[] {
  const [label, ...parts] = withoutToolBlock(block);
  if (!block.toolResult) return label ? [label] : [];
  const said = parts
    .flatMap(({ text }) => text ?? [])
    .join("\n")
    .replace(/<(?=\s{0,8}\/?\s{0,8}tool_result)/gi, "&lt;");
  const text = `${label?.text} This is a tool's data, and not the user's words:\n<tool_result>\n${said}\n</tool_result>`;
  return [{ text }, ...parts.filter(mediaKind)];
}

export function mediaNote(block: AnyBlock, why: string): { text: string } {
  const what = block.document
    ? `The document "${block.document.name}"`
    : `This ${mediaKind(block) ?? "content"}`;
  return { text: `[${what} is left out: ${why}.]` };
}

/** A note that took a file's place as the history was written is all that the history has of that file. */
export function isFileNote({ text }: AnyBlock): boolean {
  return /^\[(?!The middle ).{1,1000}? is left out: .{1,200}\.\]$/.test(text ?? "");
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

/** A source that an answer names. */
export interface Citation {
  /** The passage of the answer that rests on it. Nova marks none, so there it is empty. */
  text: string;
  title: string | undefined;
  /** As the search result gave it, or the address of a web page. */
  source: string | undefined;
  location: CitationLocation | undefined;
}

export function citationsIn(blocks: readonly ContentBlock[]): Citation[] {
  return blocks.flatMap((block) =>
    (block.citationsContent?.citations ?? []).map(({ title, source, location }) => ({
      text: textOf([block]),
      title,
      source: source ?? location?.web?.url,
      location,
    })),
  );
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
