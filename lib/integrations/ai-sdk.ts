import type { ConversationStore, WithContext } from "../index.js";
import { toMessages, type ChatMessage } from "./ai-sdk/messages.js";
import type { LoadedMessage } from "./ai-sdk/message-types.js";
import { UiMessageEncoder } from "./ai-sdk/encoder.js";
import { readPost, type UseChatPost } from "./ai-sdk/read-post.js";
import { eventStream } from "./chat/event-stream.js";
import {
  checkConversation,
  checkForms,
  type ChatOptions,
  type LoadChatOptions,
  type ResumeChatOptions,
} from "./chat/options.js";
import { Replay } from "./chat/replay.js";
import { loadShown, respond, type Protocol } from "./chat/respond.js";

export type { ChatMessageOf, ChatToolsOf, LoadedMessage } from "./ai-sdk/message-types.js";
export type { ChatMessage, ChatPart, ChatToolPart, FilePart, UserPart } from "./ai-sdk/messages.js";
export type {
  ChatMetadata,
  ChatOptions,
  ChatVisibility,
  LoadChatOptions,
  ResumeChatOptions,
} from "./chat/options.js";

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

/**
 * Answers the GET of `useChat`'s `resume: true`, in any process. It replays the newest answer and follows its run to the
 * end, or gives 204 if there is nothing to replay. This only reads.
 * @throws ConversationError for an option that is wrong, or a store that cannot be read.
 */
export async function resumeChat(options: ResumeChatOptions): Promise<Response> {
  checkConversation("resumeChat", options);
  checkForms(options);
  const replay = new Replay(options);
  const exchange = await replay.find();
  if (!exchange) return new Response(null, { status: 204, headers: { "cache-control": "no-store" } });
  const page = { promptId: exchange.promptId, drawnSteps: 0 };
  return eventStream((outlet) => replay.play(exchange, new UiMessageEncoder(page, outlet.send), outlet), {
    headers: UI_MESSAGE_STREAM.headers,
    heartbeatMs: options.heartbeatMs,
  });
}

/** A stored conversation, or a page of it, as the `messages` of `useChat`. This only reads. */
export function loadChat<Message = ChatMessage>(
  store: ConversationStore,
  conversationId: string,
  options?: LoadChatOptions,
): Promise<LoadedMessage<Message>[]>;
export async function loadChat(
  store: ConversationStore,
  conversationId: string,
  options: LoadChatOptions = {},
): Promise<ChatMessage[]> {
  return (await loadShown(store, conversationId, options)).flatMap(toMessages);
}
