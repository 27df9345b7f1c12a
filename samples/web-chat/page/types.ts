import type { ToolUIPart, UIMessage } from "ai";
import type { Order } from "../server/shop.js";
import type { RefundInput } from "../server/tools.js";

type Refund = { input: RefundInput; output: { orderId: string; paidCents: number } };
type Booking = { orderId: string; date: string };
type Tools = {
  get_order: { input: { orderId: string }; output: Order };
  pick_delivery_date: { input: { orderId: string }; output: { date: string } };
  book_delivery: { input: Booking; output: Booking };
  small_refund: Refund;
  large_refund: Refund;
};

export type AnswerState = "running" | "paused" | "unfinished" | "answered" | "cut" | "blocked";
export type ChatMessage = UIMessage<{ state: AnswerState }, Record<string, never>, Tools>;
export type ToolPart = ToolUIPart<Tools>;
export type PartOf<Name extends keyof Tools> = Extract<ToolPart, { type: `tool-${Name}` }>;

export interface Account {
  orders: Order[];
  openDays: string[];
}
