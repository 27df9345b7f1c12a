import { memoryStore } from "#converse-tools";
import { chatResponse } from "#converse-tools/ai-sdk";
import { options } from "../contestants/converse-tools.mjs";

export function newRoute() {
  const store = memoryStore();
  return async (request) => {
    const body = await request.json();
    return chatResponse(body, { ...options, store, conversationId: body.id, showTools: true });
  };
}
