import type { ConversationStore, WithContext } from "../index.js";
import { toMessages, type ChatMessage } from "./ai-sdk/messages.js";
import { UiMessageEncoder } from "./ai-sdk/encoder.js";
import { readPost, type UseChatPost } from "./ai-sdk/read-post.js";
import type { ChatOptions, LoadChatOptions } from "./chat/options.js";
import { loadShown, respond, type Protocol } from "./chat/respond.js";

export type { ChatMessage, ChatPart, ChatToolPart } from "./ai-sdk/messages.js";
export type { ChatMetadata, ChatOptions, ChatVisibility, LoadChatOptions } from "./chat/options.js";

const UI_MESSAGE_STREAM: Protocol<UseChatPost> = {
  headers: { "x-vercel-ai-ui-message-stream": "v1" },
  read: readPost,
  encoder: (post, send) => new UiMessageEncoder(post, send),
};

/**
 * Answers a post of `useChat` with a streaming response. The store is the truth, and the body is not trusted.
 * @throws ConversationError `invalid_request`, naming a browser option that is wrong.
 */
export function chatResponse<Context = unknown>(
  body: unknown,
  options: WithContext<ChatOptions<Context>, Context>,
): Response {
  return respond(UI_MESSAGE_STREAM, body, options as ChatOptions);
}

/** A stored conversation, or a page of it, as the `messages` of `useChat`. This only reads. */
export async function loadChat(
  store: ConversationStore,
  conversationId: string,
  options: LoadChatOptions = {},
): Promise<ChatMessage[]> {
  return (await loadShown(store, conversationId, options)).flatMap(toMessages);
}
