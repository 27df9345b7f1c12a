import { APICallError, DefaultChatTransport } from "ai";
import { Refusal } from "../api.js";
import type { ChatMessage } from "../types.js";
import type { Failure } from "./state.js";

export const transport = new DefaultChatTransport<ChatMessage>({
  // The server has the history, so old attachments need not be sent again with every message.
  prepareSendMessagesRequest({ id, messages, trigger, messageId, body }) {
    const newest = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
    return { body: { ...body, id, messages: newest, trigger, messageId } };
  },
  prepareReconnectToStreamRequest({ id, body }) {
    return { api: `/api/chat/${id}/stream?${new URLSearchParams(body)}` };
  },
});

/** A run's error has its code as its message. `fetch` throws a TypeError when the network fails. */
export function failureOf(error: unknown): Failure {
  if (error instanceof Refusal) return "refused";
  if (APICallError.isInstance(error)) return (error.statusCode ?? 500) < 500 ? "refused" : "unreachable";
  if (error instanceof TypeError || error instanceof DOMException) return "unreachable";
  return error instanceof Error && error.message === "conflict" ? "conflict" : "refused";
}
