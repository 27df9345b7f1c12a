import type { BedrockRuntimeClient } from "@aws-sdk/client-bedrock-runtime";
import type { ConversationStore, Middleware } from "converse-tools";
import type { RefundRequests } from "./refund-requests.js";
import type { Shop } from "./shop.js";
import { refundInput, shopTools, type Chat } from "./tools.js";

export interface Model {
  client: BedrockRuntimeClient;
  modelId: string;
}

/** What the customer's browser may see and decide. The chat route and the history must agree on it. */
export const CUSTOMER_VIEW = {
  showTools: ["get_order", "pick_delivery_date", "book_delivery", "small_refund", "large_refund"],
  userApproves: ["small_refund"],
};

/** The browser chooses `chatId`, so two customers who choose the same one must get two conversations. */
export function chatOf(customerId: string, chatId: string): Chat {
  return { customerId, conversationId: `${customerId}#${chatId}` };
}

export type Agent = ReturnType<typeof createAgent>;

export function createAgent(
  { client, modelId }: Model,
  shop: Shop,
  store: ConversationStore,
  requests: RefundRequests,
) {
  const toolbox = shopTools(shop);

  // A store cannot list its conversations, so each call that needs a manager is filed before the run pauses.
  const fileRefundRequests: Middleware<Chat> = {
    async approval(calls, next, { context }) {
      for (const { name, toolUseId, input } of calls) {
        if (name === "large_refund") await requests.file(context, toolUseId, refundInput.parse(input));
      }
      return next(calls);
    },
  };

  /** The options that the customer's and the manager's runs share. */
  const optionsFor = (chat: Chat) => ({
    client,
    modelId,
    system:
      "You are a shop's support agent. Write short plain text, with no Markdown. Look an order up before you " +
      "act on it. Say that a refund is paid or a day is booked only once a tool has said so.",
    toolbox,
    store,
    conversationId: chat.conversationId,
    context: chat,
    middleware: [fileRefundRequests],
    inferenceConfig: { maxTokens: 1024 },
    maxSteps: 8,
  });

  return { store, optionsFor };
}
