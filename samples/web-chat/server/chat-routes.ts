// One customer's routes: post to a chat, load it, and follow, stop or steer its run.
import { loadRevision, steer, stopRun } from "converse-tools";
import { chatResponse, loadChat, resumeChat, type ChatMessage } from "converse-tools/ai-sdk";
import { z } from "zod";
import { chatOf, CUSTOMER_VIEW, type Agent } from "./agent.js";
import type { ChatPage } from "./api-types.js";
import type { ChatList } from "./chat-list.js";

const QUESTIONS_PER_PAGE = 10;
const MAX_TEXT_CHARS = 10_000;

const promptId = z.string().min(1).max(100);
const postBody = z.object({
  id: z.uuid(),
  messages: z.array(z.object({ parts: z.array(z.object({ text: z.string().optional() })) })),
});
const stopBody = z.object({ promptId });
// `steer` does not apply the limits of `chatResponse`.
const steerBody = z.object({ promptId, text: z.string().trim().min(1).max(MAX_TEXT_CHARS) });

interface Services {
  agent: Agent;
  chats: ChatList;
  waitUntil: (work: Promise<unknown>) => void;
}

export function chatRoutes({ agent, chats, waitUntil }: Services, customerId: string) {
  const { store } = agent;
  const idOf = (chatId: string) => chatOf(customerId, z.uuid().parse(chatId)).conversationId;

  async function post(body: unknown): Promise<Response> {
    const { id, messages } = postBody.parse(body);
    await chats.add(customerId, id, messages[0]?.parts.find(({ text }) => text)?.text ?? "");
    return chatResponse(body, {
      ...agent.optionsFor(chatOf(customerId, id)),
      ...CUSTOMER_VIEW,
      maxTextChars: MAX_TEXT_CHARS,
      onDisconnect: "continue",
      waitUntil,
      // The browser is told only an error's code.
      onError: (error) => console.error(error),
    });
  }

  /** The newest messages, or those `before` a question. It gives 204 to a page that has this `revision`. */
  async function load(chatId: string, query: URLSearchParams): Promise<Response> {
    const revision = await loadRevision(store, idOf(chatId));
    if (query.get("revision") === String(revision)) return new Response(null, { status: 204 });

    // The question that is too many shows whether there are older ones.
    const range = { last: QUESTIONS_PER_PAGE + 1, before: query.get("before") ?? undefined };
    const loaded = await loadChat(store, idOf(chatId), { ...CUSTOMER_VIEW, ...range });
    const messages = loaded.slice(-2 * QUESTIONS_PER_PAGE);
    const hasOlder = loaded.length > messages.length;
    return Response.json({ messages, hasOlder, revision } satisfies ChatPage<ChatMessage>);
  }

  function resume(chatId: string, query: URLSearchParams): Promise<Response> {
    return resumeChat({
      ...CUSTOMER_VIEW,
      store,
      conversationId: idOf(chatId),
      newestId: query.get("newestId"),
    });
  }

  async function stop(chatId: string, body: unknown): Promise<Response> {
    return Response.json(await stopRun(store, idOf(chatId), stopBody.parse(body)));
  }

  async function addMessage(chatId: string, body: unknown): Promise<Response> {
    const { text, promptId } = steerBody.parse(body);
    return Response.json(await steer(store, idOf(chatId), text, { promptId }));
  }

  return { post, load, resume, stop, addMessage };
}
