// Stands for your order and payment systems. Every lookup names the customer, so no other's order can be reached.
export const SMALL_REFUND_CENTS = 1000;
const DAY_MS = 24 * 3600 * 1000;

export interface Order {
  orderId: string;
  item: string;
  totalCents: number;
  refundedCents: number;
  isDelivered: boolean;
  deliveryDate?: string;
}

export interface OrderKey {
  customerId: string;
  orderId: string;
}

interface Refund {
  amountCents: number;
  idempotencyKey: string;
  byManager: boolean;
}

export const ORDERS: Record<string, Order[]> = {
  "customer-1": [
    { orderId: "17", item: "Teapot", totalCents: 4200, refundedCents: 0, isDelivered: true },
    { orderId: "18", item: "Four tea cups", totalCents: 2800, refundedCents: 0, isDelivered: false },
  ],
};

/** The six days that can be booked, as YYYY-MM-DD. */
export function openDays(): string[] {
  return [2, 3, 4, 5, 6, 7].map((days) => new Date(Date.now() + days * DAY_MS).toISOString().slice(0, 10));
}

export type Shop = ReturnType<typeof createShop>;

export function createShop(stock = ORDERS) {
  const ordersByCustomer = new Map(Object.entries(structuredClone(stock)));
  const paid = new Set<string>();

  const list = (customerId: string) => ordersByCustomer.get(customerId) ?? [];

  function get({ customerId, orderId }: OrderKey): Order {
    const order = list(customerId).find((order) => order.orderId === orderId);
    if (!order) throw new Error(`This customer has no order ${orderId}.`);
    return order;
  }

  /** Pays once for each `idempotencyKey`, and in all never more than the order's total. */
  function refund(key: OrderKey, { amountCents, idempotencyKey, byManager }: Refund): void {
    if (paid.has(idempotencyKey)) return;
    const order = get(key);
    const refundedCents = order.refundedCents + amountCents;
    if (refundedCents > order.totalCents)
      throw new Error("That is more than is left to refund on this order.");
    // The limit is on the order's sum, or several small refunds could stand in for a large one.
    if (!byManager && refundedCents > SMALL_REFUND_CENTS) {
      throw new Error("Any further refund on this order needs a manager.");
    }
    order.refundedCents = refundedCents;
    paid.add(idempotencyKey);
  }

  function bookDelivery(key: OrderKey, date: string): void {
    const order = get(key);
    if (order.isDelivered) throw new Error("That order has been delivered already.");
    if (!openDays().includes(date)) throw new Error("The shop does not deliver on that day.");
    order.deliveryDate = date;
  }

  return { list, get, refund, bookDelivery };
}
