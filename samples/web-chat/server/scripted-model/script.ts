// The scripted model. It goes by keywords, and makes its answers from the tools' real results.
import type { LocalBlock, LocalRequest } from "converse-tools/testing";
import { newestQuestion, type Question } from "./script-reading.js";
import { SMALL_REFUND_CENTS, type Order } from "../shop.js";

type Reply = string | LocalBlock[];

const HELP =
  "I am a scripted stand-in for a model, so I go by keywords. I can look up order 17 or order 18 for you, " +
  "arrange a delivery date, or refund an order. You can confirm a refund of up to $10 yourself, and a manager " +
  "decides on anything larger. Try “Refund $5 of order 17”, or “Pick a delivery date for order 18”.";

const dollars = (cents: unknown) => `$${(Number(cents) / 100).toFixed(2)}`;
const call = (name: string, input: object): LocalBlock => ({ toolUse: { name, input } });
const apology = (error: string) => `Sorry, that did not work. ${error.replace(/^Error: /, "")}`;

export function respond(request: LocalRequest): Reply {
  const question = newestQuestion(request);
  const { text, hasFile, outcomes } = question;
  const wantsRefund = /refund|money back/i.test(text);
  const wantsDate = /deliver|\bdate\b/i.test(text);
  if (!wantsRefund && !wantsDate && !/order/i.test(text)) {
    return hasFile ? "Thank you, I have your file. Which order is it about?" : HELP;
  }

  const orderId = /order\s*#?(\d{1,9})/i.exec(text)?.[1] ?? (wantsDate && !wantsRefund ? "18" : "17");
  const lookup = outcomes.get("get_order");
  if (!lookup) return [{ text: "Let me look that up." }, call("get_order", { orderId })];
  if (lookup.error) return apology(lookup.error);

  const order = lookup.value as unknown as Order;
  if (wantsRefund) return refund(order, question);
  if (wantsDate && !order.isDelivered) return delivery(order, question);
  return `Order ${orderId} (${order.item}) ${order.isDelivered ? "has been delivered" : "is on its way"}.`;
}

function refund({ orderId, totalCents, refundedCents }: Order, { text, notes, outcomes }: Question): Reply {
  const outcome = outcomes.get("large_refund") ?? outcomes.get("small_refund");
  if (outcome?.error?.includes("not approved")) return "That refund was declined, so nothing has been paid.";
  if (outcome?.error) return apology(outcome.error);
  if (outcome) return `Done. ${dollars(outcome.value?.paidCents)} is on its way back to your card.`;
  // After an edit, the library tells the model which calls had run.
  if (refundedCents > 0 && /(small|large)_refund/.test(notes)) {
    return `I have already refunded ${dollars(refundedCents)} of this order. Ask again if you need more.`;
  }

  const leftCents = totalCents - refundedCents;
  const asked = /\$(\d+(\.\d\d?)?)/.exec(text)?.[1];
  const amountCents = asked ? Math.round(Number(asked) * 100) : leftCents;
  if (amountCents < 1 || amountCents > leftCents)
    return `${dollars(leftCents)} is left to refund on this order.`;
  const input = { orderId, amountCents, reason: text.slice(0, 200) };
  return refundedCents + amountCents <= SMALL_REFUND_CENTS
    ? [{ text: "I can refund that right away, if you confirm." }, call("small_refund", input)]
    : [{ text: "I am sorry about that. I have asked a manager to approve it." }, call("large_refund", input)];
}

function delivery({ orderId }: Order, { outcomes }: Question): Reply {
  const picked = outcomes.get("pick_delivery_date");
  if (!picked) return [{ text: "Which day suits you?" }, call("pick_delivery_date", { orderId })];
  if (picked.error) return "No problem. I have left the delivery as it was.";
  const booking = outcomes.get("book_delivery");
  if (!booking) return [call("book_delivery", { orderId, date: picked.value?.date })];
  return booking.error ? apology(booking.error) : "That is booked. We deliver between 9 am and 5 pm.";
}
