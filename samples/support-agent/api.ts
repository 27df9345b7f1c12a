// The four operations, for a user whom Lambda's authorizer or the Node service has verified.
import type { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import {
  loadConversation,
  runConversation,
  streamConversation,
  type ConversationOptions,
} from "converse-tools";
import { dynamoStore } from "converse-tools/dynamodb";
import { toServerSentEvents } from "converse-tools/sse";
import { supportAgent, type Chat } from "./agent.js";
import { approvalQueue, KEEP_SECONDS, storeKey } from "./approvals.js";
import { ApproveBody, ChatBody, parseBody, Refusal, STATUS_OF_RESULT } from "./http.js";
import type { Reply, User } from "./http.js";
import type { Services } from "./services.js";

export interface ApiRequest {
  user: User;
  body: string;
  deadline: ConversationOptions["deadline"];
}

export function supportApi(services: Services) {
  const { dynamo, tables, log } = services;
  const agent = supportAgent(services);
  const store = dynamoStore({ client: dynamo, tableName: tables.conversations, idleSeconds: KEEP_SECONDS });
  const approvals = approvalQueue(services, store);

  const optionsFor = (context: Chat, deadline: ApiRequest["deadline"]) => ({
    ...agent,
    context,
    deadline,
    store,
    conversationId: storeKey(context),
    middleware: [approvals.announce(context)],
    // Someone is waiting, and a request that fails can be sent again.
    retry: { maxAttempts: 3 },
  });

  function chatOptions({ user, body, deadline }: ApiRequest) {
    const { conversationId, promptId, message } = parseBody(ChatBody, body);
    return { ...optionsFor({ customerId: user.id, conversationId }, deadline), prompt: message, promptId };
  }

  /** How a conversation stands, unless it stopped short and needs a run to go on. */
  async function standingOf(conversationId: string): Promise<Reply | undefined> {
    const { state, messages } = await loadConversation(store, conversationId);
    if (state === "unfinished") return undefined;
    if (state === "empty") throw new Refusal(400, "bad_request");
    if (state === "running") throw new Refusal(409, "conflict");
    if (state === "paused") return { statusCode: 202, body: { status: "needs_approval" } };
    const text = messages
      .at(-1)
      ?.content?.map((block) => block.text ?? "")
      .join("");
    return { statusCode: 200, body: { status: "answered", text } };
  }

  async function chat(request: ApiRequest): Promise<Reply> {
    const options = chatOptions(request);
    const standing = options.prompt === undefined && (await standingOf(options.conversationId));
    if (standing) return standing;
    const result = await runConversation(options);
    const text = "text" in result ? result.text : undefined;
    return { statusCode: STATUS_OF_RESULT[result.status], body: { status: result.status, text } };
  }

  function streamChat(request: ApiRequest): Readable {
    return toServerSentEvents(streamConversation(chatOptions(request)), { onError: log });
  }

  async function pending({ user }: ApiRequest): Promise<Reply> {
    if (!user.isManager) throw new Refusal(403, "forbidden");
    return { statusCode: 200, body: { pending: await approvals.list() } };
  }

  async function approve({ user, body, deadline }: ApiRequest): Promise<Reply> {
    if (!user.isManager) throw new Refusal(403, "forbidden");
    const { decisions, ...context } = parseBody(ApproveBody, body);
    // A manager is someone's customer too, and may not approve their own refund.
    if (context.customerId === user.id) throw new Refusal(403, "forbidden");
    // The tools act as the customer, not as the manager.
    const { status, messages } = await runConversation({ ...optionsFor(context, deadline), decisions });
    // `done` does not mean paid: the call may have failed, or a newer message may have closed it.
    const results = messages
      .flatMap(({ content }) => content ?? [])
      .flatMap(({ toolResult }) => toolResult ?? [])
      .filter(({ toolUseId = "" }) => Object.hasOwn(decisions, toolUseId))
      .map(({ toolUseId, status }) => ({ toolUseId, status }));
    return { statusCode: STATUS_OF_RESULT[status], body: { status, results } };
  }

  return { chat, streamChat, pending, approve };
}

/** Resolves once the run is over and saved. When the reader leaves, `pipeline` alone settles before that. */
export async function sendEvents(events: Readable, response: Writable): Promise<void> {
  const closed = new Promise((resolve) => events.once("close", resolve));
  await Promise.allSettled([pipeline(events, response), closed]);
}
