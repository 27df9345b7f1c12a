import type { IncomingMessage, ServerResponse } from "node:http";
import { postgresStore } from "converse-tools/postgres";
import { z } from "zod";
import { createAgent, type Model } from "./agent.js";
import type { Account } from "./api-types.js";
import { chatList } from "./chat-list.js";
import { chatRoutes } from "./chat-routes.js";
import type { Database } from "./database.js";
import { checkSite, HttpError, readJson, send } from "./http.js";
import { managerDesk } from "./manager.js";
import { getPage } from "./pages.js";
import { refundRequests } from "./refund-requests.js";
import { openDays, type Shop } from "./shop.js";

const integer = z.coerce.number().pipe(z.int32());

export function createApp(model: Model, shop: Shop, database: Database) {
  const store = postgresStore(database);
  const chats = chatList(database);
  const requests = refundRequests(database, store);
  const agent = createAgent(model, shop, store, requests);
  const manager = managerDesk(agent, shop, requests);

  const unfinished = new Set<Promise<unknown>>();
  function waitUntil(work: Promise<unknown>): void {
    unfinished.add(work);
    void work.finally(() => unfinished.delete(work));
  }

  async function route(request: IncomingMessage): Promise<Response> {
    checkSite(request);
    // There is no sign-in. Take the customer from your session here, and keep /api/refunds to managers.
    const customerId = "customer-1";
    const chat = chatRoutes({ agent, chats, waitUntil }, customerId);
    const { pathname, searchParams: query } = new URL(request.url ?? "/", "http://localhost");
    const id = pathname.split("/")[3] ?? "";
    const pattern = pathname.replace(/^(\/api\/\w+)\/[^/]+/, "$1/:id");

    switch (`${request.method} ${pattern}`) {
      case "POST /api/chat":
        return chat.post(await readJson(request));
      case "GET /api/chat/:id":
        return chat.load(id, query);
      case "GET /api/chat/:id/stream":
        return chat.resume(id, query);
      case "POST /api/chat/:id/stop":
        return chat.stop(id, await readJson(request));
      case "POST /api/chat/:id/steer":
        return chat.addMessage(id, await readJson(request));
      case "GET /api/account":
        return Response.json(await accountOf(customerId));
      case "GET /api/refunds":
        return Response.json(await manager.list());
      case "POST /api/refunds/:id":
        return Response.json(await manager.decide(integer.parse(id), await readJson(request)));
      case "GET /api/refunds/:id/photo":
        return manager.photo(integer.parse(id), integer.parse(query.get("index")));
      default:
        return getPage(pathname);
    }
  }

  async function accountOf(customerId: string): Promise<Account> {
    return { orders: await shop.list(customerId), openDays: openDays(), chats: await chats.of(customerId) };
  }

  function handle(request: IncomingMessage, outgoing: ServerResponse): void {
    waitUntil(
      route(request)
        .catch(errorResponse)
        .then((response) => send(response, outgoing)),
    );
  }

  /** Resolves once no request or run needs the database. */
  async function drain(): Promise<void> {
    while (unfinished.size > 0) await Promise.allSettled(unfinished);
  }

  return { handle, drain };
}

function errorResponse(error: unknown): Response {
  if (error instanceof HttpError) return new Response(error.message, { status: error.status });
  if (error instanceof z.ZodError) return new Response("The request is not valid.", { status: 400 });
  console.error(error);
  return new Response("Something went wrong.", { status: 500 });
}
