import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { loadTranscript, type ConversationStore } from "../../index.js";
import { promptOf } from "./attachments.js";
import { eventStream, type Outlet } from "./event-stream.js";
import {
  checkChatOptions,
  checkForms,
  permissionsOf,
  type ChatOptions,
  type ChatVisibility,
} from "./options.js";
import { BadPost, type Post } from "./post.js";
import type { Encoder } from "./reconciler.js";
import { Responder } from "./responder.js";
import { showExchange, type ShownExchange } from "./visibility.js";

/** All that one browser protocol has of its own. */
export interface Protocol<ItsPost extends Post> {
  headers?: Record<string, string>;
  /** @throws BadPost */
  read(body: unknown): ItsPost;
  encoder(post: ItsPost, send: Outlet["send"]): Encoder;
}

/** The last two keep proxies and compression from holding the stream back. */
const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
};

export function respond<ItsPost extends Post>(
  protocol: Protocol<ItsPost>,
  body: unknown,
  options: ChatOptions,
): Response {
  checkChatOptions(options);
  let post: ItsPost;
  let prompt: ContentBlock[];
  try {
    post = protocol.read(body);
    prompt = promptOf(post.parts, options.maxAttachmentBytes);
  } catch (error) {
    if (!(error instanceof BadPost)) throw error;
    return new Response(error.message, {
      status: error.status,
      headers: { "x-content-type-options": "nosniff" },
    });
  }

  const stream = eventStream((outlet) => {
    const encoder = protocol.encoder(post, outlet.send);
    return new Responder(post, prompt, options, encoder, outlet).respond();
  }, options.heartbeatMs);
  return new Response(stream, { headers: { ...HEADERS, ...protocol.headers } });
}

export async function loadShown(
  store: ConversationStore,
  conversationId: string,
  visibility: ChatVisibility,
): Promise<ShownExchange[]> {
  checkForms(visibility);
  const permissions = permissionsOf(visibility);
  const { exchanges } = await loadTranscript(store, conversationId);
  return exchanges.map((exchange) => showExchange(exchange, permissions));
}
