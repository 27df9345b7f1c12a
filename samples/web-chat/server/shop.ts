// Stands for your order and payment systems. Every lookup names the customer, so no other's order can be reached.
import type { Database } from "./database.js";

export const SMALL_REFUND_CENTS = 1000;
const DAY_MS = 24 * 3600 * 1000;

export interface Order {
  orderId: string;
  item: string;
  totalCents: number;
  refundedCents: number;
  isDelivered: boolean;
  deliveryDate: string | null;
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

export const ORDERS: Record<string, Omit<Order, "deliveryDate">[]> = {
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

/** Adds the orders that the database lacks. */
export async function seedOrders(database: Database, ordersByCustomer = ORDERS): Promise<void> {
  for (const [customerId, orders] of Object.entries(ordersByCustomer)) {
    for (const { orderId, item, totalCents, refundedCents, isDelivered } of orders) {
      const row = [customerId, orderId, item, totalCents, refundedCents, isDelivered];
      await database.query("INSERT INTO orders VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING", row);
    }
  }
}

export function createShop(database: Database) {
  async function list(customerId: string): Promise<Order[]> {
    const { rows } = await database.query<Order>(
      `SELECT order_id AS "orderId", item, total_cents AS "totalCents", refunded_cents AS "refundedCents",
         is_delivered AS "isDelivered", delivery_date AS "deliveryDate"
       FROM orders WHERE customer_id = $1 ORDER BY order_id`,
      [customerId],
    );
    return rows;
  }

  async function find({ customerId, orderId }: OrderKey): Promise<Order | undefined> {
    return (await list(customerId)).find((order) => order.orderId === orderId);
  }

  async function get(key: OrderKey): Promise<Order> {
    const order = await find(key);
    if (!order) throw new Error(`This customer has no order ${key.orderId}.`);
    return order;
  }

  /** What was paid under this key, if anything. Only this can say whether money has moved. */
  async function paidCents(idempotencyKey: string): Promise<number | undefined> {
    const { rows } = await database.query<{ amount_cents: number }>(
      "SELECT amount_cents FROM payments WHERE idempotency_key = $1",
      [idempotencyKey],
    );
    return rows[0]?.amount_cents;
  }

  /** Pays once for each `idempotencyKey`, and in all never more than the order's total. */
  async function refund(key: OrderKey, { amountCents, idempotencyKey, byManager }: Refund): Promise<void> {
    if (await paidCents(idempotencyKey)) return;
    const { totalCents } = await get(key);
    // The limit is on the order's sum, or several small refunds could stand in for a large one.
    const limitCents = byManager ? totalCents : Math.min(totalCents, SMALL_REFUND_CENTS);
    // One statement checks and pays, so two refunds at once cannot both fit under the limit.
    const { rows } = await database.query(
      `WITH refunded AS (
         UPDATE orders SET refunded_cents = refunded_cents + $3
         WHERE customer_id = $1 AND order_id = $2 AND refunded_cents + $3 <= $4 RETURNING 1
       )
       INSERT INTO payments SELECT $5, $3 FROM refunded RETURNING 1`,
      [key.customerId, key.orderId, amountCents, limitCents, idempotencyKey],
    );
    if (rows.length > 0) return;
    if (limitCents < totalCents) throw new Error("Any further refund on this order needs a manager.");
    throw new Error("That is more than is left to refund on this order.");
  }

  async function bookDelivery(key: OrderKey, date: string): Promise<void> {
    if ((await get(key)).isDelivered) throw new Error("That order has been delivered already.");
    if (!openDays().includes(date)) throw new Error("The shop does not deliver on that day.");
    const values = [key.customerId, key.orderId, date];
    await database.query(
      "UPDATE orders SET delivery_date = $3 WHERE customer_id = $1 AND order_id = $2",
      values,
    );
  }

  return { list, find, get, paidCents, refund, bookDelivery };
}
