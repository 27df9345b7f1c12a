// What a page has of one exchange, by its own account. It decides only which events that page is sent.
import { isRecord } from "../../support/values.js";
import { isSteering } from "../chat/post.js";

type Fields = Record<string, unknown>;

export interface HeldExchange {
  promptId: string;
  state: unknown;
  /** Of its question. It is absent if the page has kept none of our metadata. */
  edits: number | undefined;
  /** The ids of the messages that were taken back. The client can never use them again, and does not post them. */
  discarded: Set<string>;
  /** The assistant, reasoning and steering messages that responses have drawn, by id. */
  messages: Map<string, HeldMessage>;
  /** By the call's id. */
  calls: Map<string, HeldCall>;
  /** By the call's id. A page gives its own results whatever `id` it likes. */
  results: Map<string, { id: string; content: unknown }>;
}

export interface HeldMessage {
  text: string;
  callIds: string[];
  citationCount: number;
}

interface HeldCall {
  arguments: unknown;
  state: unknown;
  /** How many of the exchange's calls stand before it. */
  place: number;
}

const MAX_DISCARDED = 1000;

/** How many messages and calls there are. */
export function sizeOf(messages: Fields[]): number {
  return messages.reduce((sum, { toolCalls }) => sum + 1 + listOf(toolCalls).length, 0);
}

export function readHeld(promptId: string, question: Fields, answer: Fields[]): HeldExchange {
  const { state, edits, discarded } = fieldsOf(question.metadata);
  const discardedIds = listOf(discarded).slice(-MAX_DISCARDED);
  const held: HeldExchange = {
    promptId,
    state,
    edits: typeof edits === "number" ? edits : state === undefined ? undefined : 0,
    discarded: new Set(discardedIds.filter((id) => typeof id === "string")),
    messages: new Map(),
    calls: new Map(),
    results: new Map(),
  };
  for (const message of answer) {
    const { id, role, toolCallId, content } = message;
    if (typeof id !== "string") continue;
    if (role === "tool" && typeof toolCallId === "string") held.results.set(toolCallId, { id, content });
    const isDrawn = (role === "assistant" || role === "reasoning") && id.startsWith(`${promptId}:`);
    if (isDrawn || isSteering(message)) addMessage(held, id, message);
  }
  return held;
}

function addMessage(held: HeldExchange, messageId: string, { content, toolCalls, metadata }: Fields): void {
  const callIds: string[] = [];
  for (const call of listOf(toolCalls).map(fieldsOf)) {
    if (typeof call.id !== "string") continue;
    callIds.push(call.id);
    held.calls.set(call.id, {
      arguments: fieldsOf(call.function).arguments,
      state: fieldsOf(call.metadata).state,
      place: held.calls.size,
    });
  }
  const text = typeof content === "string" ? content : "";
  held.messages.set(messageId, { text, callIds, citationCount: listOf(fieldsOf(metadata).citations).length });
}

function fieldsOf(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
