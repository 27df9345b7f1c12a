import { toJsonText } from "../../support/json/json-text.js";
import type { ChatMetadata } from "../chat/options.js";
import type { PostedPart } from "../chat/post.js";
import {
  isSettled,
  showQuestion,
  type ChatCallState,
  type ChatCitation,
  type ShownBlock,
  type ShownCall,
  type ShownExchange,
} from "../chat/visibility.js";

/** A message of AG-UI. */
export type ChatMessage =
  | { id: string; role: "user"; content: string | ChatContentPart[]; metadata: ChatMetadata }
  | {
      id: string;
      role: "assistant";
      content?: string;
      toolCalls?: ChatToolCall[];
      metadata?: { citations: ChatCitation[] };
    }
  | { id: string; role: "reasoning"; content: string }
  | { id: string; role: "tool"; toolCallId: string; content: string; error?: string };

export type ChatContentPart =
  | { type: "text"; text: string }
  | {
      type: "image" | "document";
      source: { type: "data"; value: string; mimeType: string };
      metadata?: { filename: string };
    };

export interface ChatToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
  /** After a reload, this tells the page what to ask its user. A call's id is also that of its interrupt. */
  metadata: { state: ChatCallState };
}

export function toMessages({ promptId, question, state, steps }: ShownExchange): ChatMessage[] {
  const parts = showQuestion(question);
  const [only] = parts;
  const content = only && "text" in only && parts.length === 1 ? only.text : parts.map(toContentPart);
  return [
    { id: promptId, role: "user", content, metadata: { state } },
    ...steps.flatMap((blocks, step) => stepMessages(blocks, messageIds(promptId, step))),
  ];
}

export function messageIds(promptId: string, step: number) {
  return { text: `${promptId}:${step}`, reasoning: `${promptId}:${step}:reasoning` };
}

export function toToolMessage({
  id,
  state,
  output = "",
  outcome,
}: ShownCall): ChatMessage & { role: "tool" } {
  const message = { id: `${id}:result`, role: "tool", toolCallId: id } as const;
  const error = state === "denied" ? "denied" : outcome;
  if (error) return { ...message, content: error, error };
  return { ...message, content: typeof output === "string" ? output : toJsonText(output) };
}

function stepMessages(blocks: ShownBlock[], ids: ReturnType<typeof messageIds>): ChatMessage[] {
  const joined = (type: "text" | "reasoning") =>
    blocks.map((block) => (block.type === type ? block.text : "")).join("");
  const thought = joined("reasoning");
  const content = joined("text");
  const calls = blocks.filter((block) => block.type === "call");
  const citations = blocks.flatMap((block) => (block.type === "source" ? block.citation : []));
  const toolCalls = calls.map(toToolCall);
  return [
    ...(thought ? [{ id: ids.reasoning, role: "reasoning", content: thought } as const] : []),
    {
      id: ids.text,
      role: "assistant",
      ...(content && { content }),
      ...(calls.length > 0 && { toolCalls }),
      ...(citations.length > 0 && { metadata: { citations } }),
    },
    ...calls.filter(isSettled).map(toToolMessage),
  ];
}

function toToolCall({ id, name, input = {}, state }: ShownCall): ChatToolCall {
  return { id, type: "function", function: { name, arguments: toJsonText(input) }, metadata: { state } };
}

function toContentPart(part: PostedPart): ChatContentPart {
  if ("text" in part) return { type: "text", text: part.text };
  const { base64: value, mediaType: mimeType, filename } = part;
  const source = { type: "data", value, mimeType } as const;
  return filename ? { type: "document", source, metadata: { filename } } : { type: "image", source };
}
