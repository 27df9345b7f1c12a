import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { loadTranscript, type ConversationStore } from "../../index.js";
import { promptOf } from "./attachments.js";
import { eventStream, type Outlet } from "./event-stream.js";
import {
  checkChatOptions,
  checkForms,
  permissionsOf,
  type ChatOptions,
  type LoadChatOptions,
} from "./options.js";
import { BadPost, type Post } from "./post.js";
import type { Encoder } from "./reconciler.js";
import { Responder } from "./responder.js";
import { exchangeShower, type ShownExchange } from "./visibility.js";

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
    prompt = promptOf(post.parts, options);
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
  options: LoadChatOptions,
): Promise<ShownExchange[]> {
  checkForms(options);
  const { last, before } = options;
  const { exchanges } = await loadTranscript(store, conversationId, { last, before });
  return exchanges.map(exchangeShower(permissionsOf(options)));
}
