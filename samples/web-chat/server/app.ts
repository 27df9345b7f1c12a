import { createServer, type IncomingMessage, type Server } from "node:http";
import { loadChat } from "converse-tools/ai-sdk";
import { z } from "zod";
import { chatOf, createAgent, CUSTOMER_VIEW } from "./agent.js";
import { postChat } from "./chat-route.js";
import { checkSite, HttpError, readJson, send } from "./http.js";
import { managerDesk } from "./manager.js";
import type { Model } from "./model.js";
import { getPage } from "./pages.js";
import { openDays, type Shop } from "./shop.js";

export function createApp(model: Model, shop: Shop): Server {
  const agent = createAgent(model, shop);
  const manager = managerDesk(agent, shop);

  async function route(request: IncomingMessage): Promise<Response> {
    checkSite(request);
    // There is no sign-in. Take the customer from your session here, and keep /api/refunds to managers.
    const customerId = "customer-1";
    const { pathname, searchParams } = new URL(request.url ?? "/", "http://localhost");

    switch (`${request.method} ${pathname}`) {
      case "POST /api/chat":
        return postChat(agent, customerId, await readJson(request));
      case "GET /api/chat": {
        const { conversationId } = chatOf(customerId, z.uuid().parse(searchParams.get("id")));
        return Response.json(await loadChat(agent.store, conversationId, CUSTOMER_VIEW));
      }
      case "GET /api/account":
        return Response.json({ orders: shop.list(customerId), openDays: openDays() });
      case "GET /api/refunds":
        return Response.json(await manager.list());
      case "POST /api/refunds":
        await manager.decide(await readJson(request));
        return new Response(null, { status: 204 });
      default:
        return getPage(pathname);
    }
  }

  return createServer((request, outgoing) => {
    void route(request)
      .catch(errorResponse)
      .then((response) => send(response, outgoing));
  });
}

function errorResponse(error: unknown): Response {
  if (error instanceof HttpError) return new Response(error.message, { status: error.status });
  if (error instanceof z.ZodError) return new Response("The request is not valid.", { status: 400 });
  console.error(error);
  return new Response("Something went wrong.", { status: 500 });
}
