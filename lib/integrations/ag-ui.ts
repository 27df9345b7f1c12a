import type { ConversationStore, WithContext } from "../index.js";
import { toMessages, type ChatMessage } from "./ag-ui/messages.js";
import { AgUiEncoder } from "./ag-ui/encoder.js";
import { readPost, type AgUiPost } from "./ag-ui/read-post.js";
import type { ChatOptions, LoadChatOptions } from "./chat/options.js";
import { loadShown, respond, type Protocol } from "./chat/respond.js";

export type { ChatContentPart, ChatMessage, ChatToolCall } from "./ag-ui/messages.js";
export type { ChatMetadata, ChatOptions, ChatVisibility, LoadChatOptions } from "./chat/options.js";
export type { ChatCallState, ChatCitation } from "./chat/visibility.js";

const AG_UI: Protocol<AgUiPost> = {
  read: readPost,
  encoder: (post, send) => new AgUiEncoder(post, send),
};

/**
 * Answers an AG-UI run's input with a streaming response. The store is the truth, and the body is not trusted.
 * @throws ConversationError `invalid_request`, naming a browser option that is wrong.
 */
export function chatResponse<Context = unknown>(
  body: unknown,
  options: WithContext<ChatOptions<Context>, Context>,
): Response {
  return respond(AG_UI, body, options as ChatOptions);
}

/** A stored conversation, or a page of it, as the `initialMessages` of an AG-UI agent. This only reads. */
export async function loadChat(
  store: ConversationStore,
  conversationId: string,
  options: LoadChatOptions = {},
): Promise<ChatMessage[]> {
  return (await loadShown(store, conversationId, options)).flatMap(toMessages);
}
