import { createToolbox, defineTool, type ToolCallContext } from "converse-tools";
import { z } from "zod";
import { SMALL_REFUND_CENTS, type Shop } from "./shop.js";

/** The tools' `context`. The server sets it, so nothing that the model or the browser writes can change it. */
export interface Chat {
  customerId: string;
  conversationId: string;
}
type Call = ToolCallContext<Chat>;

const orderId = z.string().regex(/^[\w-]{1,64}$/);
export const refundInput = z.object({
  orderId,
  amountCents: z.int().positive(),
  reason: z.string().max(500),
});
export type RefundInput = z.infer<typeof refundInput>;

/** A toolUseId is unique only within its conversation. */
export function paymentKey(conversationId: string, toolUseId: string): string {
  return `${conversationId}#${toolUseId}`;
}

export function shopTools(shop: Shop) {
  async function pay(
    { orderId, amountCents }: RefundInput,
    { context, toolUseId }: Call,
    byManager: boolean,
  ) {
    const idempotencyKey = paymentKey(context.conversationId, toolUseId);
    const order = { customerId: context.customerId, orderId };
    try {
      await shop.refund(order, { amountCents, idempotencyKey, byManager });
    } catch (error) {
      // Only the reply may have been lost. A customer who is told that it failed would ask again.
      if ((await shop.paidCents(idempotencyKey)) === undefined) throw error;
    }
    return { orderId, paidCents: amountCents };
  }

  return createToolbox([
    defineTool({
      name: "get_order",
      description: "Looks up one of this customer's orders. Amounts are in US cents.",
      inputSchema: z.object({ orderId }),
      run: ({ orderId }, { context }: Call) => shop.get({ customerId: context.customerId, orderId }),
    }),
    defineTool({
      name: "pick_delivery_date",
      description: "Shows the customer the open days, and gives the one they pick. It books nothing.",
      inputSchema: z.object({ orderId }),
      external: true,
    }),
    // The picked date is only the browser's word. Nothing relies on it until the shop has checked it here.
    defineTool({
      name: "book_delivery",
      description: "Books the day that the customer picked, for an order that has not been delivered.",
      inputSchema: z.object({ orderId, date: z.iso.date() }),
      async run({ orderId, date }, { context }: Call) {
        await shop.bookDelivery({ customerId: context.customerId, orderId }, date);
        return { orderId, date };
      },
    }),
    // Who may approve goes by a tool's name, so each approver has a tool.
    defineTool({
      name: "small_refund",
      description: `Refunds an order, up to ${SMALL_REFUND_CENTS} cents in all, once the customer has confirmed.`,
      inputSchema: refundInput.extend({ amountCents: z.int().positive().max(SMALL_REFUND_CENTS) }),
      needsApproval: true,
      run: (input, call: Call) => pay(input, call, false),
    }),
    defineTool({
      name: "large_refund",
      description:
        "Refunds more than small_refund can, once a manager has approved. They may change the amount.",
      inputSchema: refundInput,
      needsApproval: true,
      run: (input, call: Call) => pay(input, call, true),
    }),
  ]);
}
