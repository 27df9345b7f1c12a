import type { Order } from "../../server/shop.js";
import { day, dollars } from "../format.js";

export function OrderSummary({ order }: { order: Order }) {
  const arrival = order.deliveryDate ? `Arrives ${day(order.deliveryDate)}` : "On its way";
  return (
    <>
      <p className="row">
        <strong>{order.item}</strong>
        <span>{dollars(order.totalCents)}</span>
      </p>
      <p className="muted">
        Order {order.orderId} · {order.isDelivered ? "Delivered" : arrival}
        {order.refundedCents > 0 && ` · ${dollars(order.refundedCents)} refunded`}
      </p>
    </>
  );
}
