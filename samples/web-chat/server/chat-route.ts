import { chatResponse } from "converse-tools/ai-sdk";
import { z } from "zod";
import { chatOf, CUSTOMER_VIEW, type Agent } from "./agent.js";

const chatBody = z.object({ id: z.uuid() });

export function postChat(agent: Agent, customerId: string, body: unknown): Response {
  const { id } = chatBody.parse(body);
  return chatResponse(body, {
    ...agent.optionsFor(chatOf(customerId, id)),
    ...CUSTOMER_VIEW,
    // The browser is told only an error's code.
    onError: (error) => console.error(error),
  });
}
