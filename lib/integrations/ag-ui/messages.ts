import { jsonOf } from "../chat/json.js";
import type { ChatMetadata } from "../chat/options.js";
import type { PostedPart } from "../chat/post.js";
import {
  isSettled,
  type ChatCallState,
  type ChatCitation,
  type ShownBlock,
  type ShownCall,
  type ShownExchange,
  type ShownSteering,
  type ShownText,
} from "../chat/visibility.js";

/** A message of AG-UI. */
export type ChatMessage =
  /** A question. `edits` counts those that the page has seen, and the page posts it back. */
  | {
      id: string;
      role: "user";
      content: string | ChatContentPart[];
      metadata: ChatMetadata & { edits?: number };
    }
  /** A message from `steer`. It is part of the answer, and no question. */
  | {
      id: string;
      role: "user";
      content: string | ChatContentPart[];
      metadata: { steering: true; state?: undefined };
    }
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
  metadata: {
    state: ChatCallState;
    /** It ran in an exchange that an edit or a regenerate has dropped. */
    earlier?: true;
  };
}

export type AnswerMessage = ModelMessage | (ShownSteering & { step: number });

/** The content of one assistant or reasoning message. */
interface ModelMessage {
  id: string;
  /** It is -1 for the earlier calls. */
  step: number;
  type: ShownText["type"];
  text: string;
  calls: ShownCall[];
  citations: ChatCitation[];
}

export function toMessages(exchange: ShownExchange): ChatMessage[] {
  const { promptId, question, state, edits } = exchange;
  return [
    {
      id: promptId,
      role: "user",
      content: toContent(question()),
      metadata: { state, ...(edits > 0 && { edits }) },
    },
    ...answerOf(exchange).flatMap(withResults),
  ];
}

/** No event makes a message with nothing in it, so a reload has none either. */
export function answerOf({ promptId, earlierCalls, steps }: ShownExchange): AnswerMessage[] {
  const earlier: ModelMessage = {
    id: `${promptId}:earlier`,
    step: -1,
    type: "text",
    text: "",
    calls: earlierCalls,
    citations: [],
  };
  return [earlier, ...steps.flatMap((blocks, step) => stepMessages(blocks, promptId, step))].filter(
    (message) =>
      message.type === "steering" || message.text || message.calls.length + message.citations.length > 0,
  );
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
  return { ...message, content: typeof output === "string" ? output : jsonOf(output) };
}

export function toToolCall({ id, name, input = {}, state, isEarlier }: ShownCall): ChatToolCall {
  const metadata = { state, ...(isEarlier && { earlier: isEarlier }) };
  return { id, type: "function", function: { name, arguments: jsonOf(input) }, metadata };
}

function stepMessages(blocks: ShownBlock[], promptId: string, step: number): AnswerMessage[] {
  const ids = messageIds(promptId, step);
  const messageOf = (type: ShownText["type"]): ModelMessage => {
    const text = blocks.map((block) => (block.type === type ? block.text : "")).join("");
    return { id: ids[type], step, type, text, calls: [], citations: [] };
  };
  const calls = blocks.filter((block) => block.type === "call");
  const citations = blocks.flatMap((block) => (block.type === "source" ? block.citation : []));
  const steeringIn = (some: ShownBlock[]) =>
    some.flatMap((block) => (block.type === "steering" ? { ...block, step } : []));
  const replyStart = Math.max(
    blocks.findIndex(({ type }) => type !== "steering"),
    0,
  );
  return [
    ...steeringIn(blocks.slice(0, replyStart)),
    messageOf("reasoning"),
    { ...messageOf("text"), calls, citations },
    ...steeringIn(blocks.slice(replyStart)),
  ];
}

function withResults(message: AnswerMessage): ChatMessage[] {
  if (message.type === "steering") {
    return [
      { id: message.id, role: "user", content: toContent(message.parts), metadata: { steering: true } },
    ];
  }
  const { id, type, text, calls, citations } = message;
  if (type === "reasoning") return [{ id, role: "reasoning", content: text }];
  return [
    {
      id,
      role: "assistant",
      ...(text && { content: text }),
      ...(calls.length > 0 && { toolCalls: calls.map(toToolCall) }),
      ...(citations.length > 0 && { metadata: { citations } }),
    },
    ...calls.filter(isSettled).map(toToolMessage),
  ];
}

export function toContent(parts: PostedPart[]): string | ChatContentPart[] {
  const [only] = parts;
  return only && "text" in only && parts.length === 1 ? only.text : parts.map(toContentPart);
}

function toContentPart(part: PostedPart): ChatContentPart {
  if ("text" in part) return { type: "text", text: part.text };
  const { base64: value, mediaType: mimeType, filename } = part;
  const source = { type: "data", value, mimeType } as const;
  const type = mimeType.startsWith("image/") ? "image" : "document";
  return { type, source, ...(filename && { metadata: { filename } }) };
}
