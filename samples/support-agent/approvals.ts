// What waits for a manager. A row only points at a call: the conversation says what it is, and whether it still waits.
import { DeleteItemCommand, PutItemCommand, paginateQuery } from "@aws-sdk/client-dynamodb";
import { loadConversation, type ConversationStore, type Middleware } from "converse-tools";
import type { Chat } from "./agent.js";
import type { Services } from "./services.js";

export const KEEP_SECONDS = 90 * 24 * 3600;
const queue = { S: "stored" };

/** Two customers who choose the same `conversationId` get two conversations. */
export const storeKey = ({ customerId, conversationId }: Chat) => `${customerId}#${conversationId}`;

export function approvalQueue({ dynamo, tables }: Services, store: ConversationStore) {
  const TableName = tables.approvals;

  /** This hook runs before the pause is saved, so no conversation waits without a row. */
  const announce = ({ customerId, conversationId }: Chat): Middleware<Chat> => ({
    async approval(calls, next) {
      const review = await next(calls);
      const expiresAt = { N: `${Math.ceil(Date.now() / 1000) + KEEP_SECONDS}` };
      for (const { toolUseId } of review.pending) {
        const id = { S: JSON.stringify([customerId, conversationId, toolUseId]) };
        await dynamo.send(new PutItemCommand({ TableName, Item: { queue, id, expiresAt } }));
      }
      return review;
    },
  });

  async function waitingCall(id: string) {
    const [customerId, conversationId, toolUseId] = JSON.parse(id) as [string, string, string];
    const { messages, pending } = await loadConversation(store, storeKey({ customerId, conversationId }));
    const call = pending.find((call) => call.toolUseId === toolUseId);
    if (call) return [{ customerId, conversationId, toolUseId, name: call.name, input: call.input }];
    const blocks = messages.flatMap(({ content }) => content ?? []);
    // A call that has no result may be about to be saved, or to wait again, so its row stays.
    if (blocks.some(({ toolResult }) => toolResult?.toolUseId === toolUseId))
      await dynamo.send(new DeleteItemCommand({ TableName, Key: { queue, id: { S: id } } }));
    return [];
  }

  async function list() {
    const pages = paginateQuery(
      { client: dynamo, pageSize: 25 },
      {
        TableName,
        KeyConditionExpression: "#queue = :queue",
        ExpressionAttributeNames: { "#queue": "queue" },
        ExpressionAttributeValues: { ":queue": queue },
        ConsistentRead: true,
      },
    );
    const waiting = [];
    for await (const { Items = [] } of pages)
      waiting.push(...(await Promise.all(Items.map(({ id }) => waitingCall(id?.S ?? "")))).flat());
    return waiting;
  }

  return { announce, list };
}
