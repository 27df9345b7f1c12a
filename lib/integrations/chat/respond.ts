import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { loadTranscript, type ConversationStore } from "../../index.js";
import { promptOf } from "./attachments.js";
import type { Encoder } from "./encoder.js";
import { eventStream, type Outlet } from "./event-stream.js";
import {
  checkChatOptions,
  checkForms,
  permissionsOf,
  type ChatOptions,
  type LoadChatOptions,
} from "./options.js";
import { BadPost, type Post } from "./post.js";
import { Responder } from "./responder.js";
import { exchangeShower, type ShownExchange } from "./visibility.js";

/** All that one browser protocol has of its own. */
export interface Protocol<ItsPost extends Post> {
  headers?: Record<string, string>;
  /** @throws BadPost */
  read(body: unknown): ItsPost;
  encoder(post: ItsPost, send: Outlet["send"]): Encoder;
}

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

  const { heartbeatMs, waitUntil } = options;
  return eventStream(
    (outlet) => new Responder(post, prompt, options, protocol.encoder(post, outlet.send), outlet).respond(),
    { headers: protocol.headers, heartbeatMs, waitUntil },
  );
}

export async function loadShown(
  store: ConversationStore,
  conversationId: string,
  options: LoadChatOptions,
): Promise<ShownExchange[]> {
  checkForms(options);
  const { last, before } = options;
  const { exchanges } = await loadTranscript(store, conversationId, { last, before });
  return exchanges.map(exchangeShower(permissionsOf(options), { showsDrafts: true }));
}
