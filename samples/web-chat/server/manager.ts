// What the manager's page lists and decides.
import { ConversationError, loadConversation, runConversation, type Decision } from "converse-tools";
import { z } from "zod";
import type { Agent } from "./agent.js";
import { HttpError } from "./http.js";
import type { Shop } from "./shop.js";
import { refundInput, type Chat } from "./tools.js";
import type { WaitingRefund } from "./waiting-refund.js";

const call = z.object({ conversationId: z.string(), toolUseId: z.string() });
const verdictBody = z.discriminatedUnion("approved", [
  call.extend({ approved: z.literal(true), amountCents: z.int().positive() }),
  call.extend({ approved: z.literal(false) }),
]);
type Verdict = z.infer<typeof verdictBody>;

export function managerDesk(agent: Agent, shop: Shop) {
  async function waitingIn(chat: Chat): Promise<WaitingRefund[]> {
    const { pending } = await loadConversation(agent.store, chat.conversationId);
    return pending
      .filter(({ name }) => name === "large_refund")
      .map((call) => {
        const input = refundInput.parse(call.input);
        const order = shop.list(chat.customerId).find(({ orderId }) => orderId === input.orderId);
        const leftCents = order ? order.totalCents - order.refundedCents : 0;
        return { ...chat, toolUseId: call.toolUseId, input, item: order?.item, leftCents };
      });
  }

  async function list(): Promise<WaitingRefund[]> {
    return (await Promise.all([...agent.escalated.values()].map(waitingIn))).flat();
  }

  async function decide(body: unknown): Promise<void> {
    const verdict = verdictBody.parse(body);
    const chat = agent.escalated.get(verdict.conversationId);
    const refund = chat && (await waitingIn(chat)).find(({ toolUseId }) => toolUseId === verdict.toolUseId);
    if (!refund) throw new HttpError(409, "That refund no longer waits for a decision.");
    const decisions = { [refund.toolUseId]: decisionOn(refund, verdict) };
    try {
      await runConversation({ ...agent.optionsFor(chat), decisions });
    } catch (error) {
      const isBusy = error instanceof ConversationError && error.code === "conflict";
      throw isBusy ? new HttpError(409, "Someone else is at work on that conversation.") : error;
    }
  }

  return { list, decide };
}

function decisionOn({ input, leftCents }: WaitingRefund, verdict: Verdict): Decision {
  if (!verdict.approved) return { approved: false, reason: "A manager declined it." };
  const { amountCents } = verdict;
  if (amountCents > leftCents) throw new HttpError(400, "That is more than is left to refund on this order.");
  if (amountCents === input.amountCents) return { approved: true };
  return { approved: true, input: { ...input, amountCents } };
}
