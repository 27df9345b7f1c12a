// What the routes send to the pages.
import type { Order } from "./shop.js";
import type { RefundInput } from "./tools.js";

export interface ChatSummary {
  chatId: string;
  title: string;
}

export interface Account {
  orders: Order[];
  openDays: string[];
  /** The newest first. */
  chats: ChatSummary[];
}

export interface ChatPage<Message> {
  messages: Message[];
  hasOlder: boolean;
  /** It changes whenever anything is written to the chat. */
  revision: number;
}

export type Verdict = { approved: true; amountCents: number } | { approved: false };

export interface RefundOutcome {
  /** `approved` has yet to be paid, and `failed` was approved but not paid. */
  status: "waiting" | "approved" | "paid" | "failed" | "declined" | "withdrawn";
  paidCents: number;
}

/** A card of the manager's page. */
export interface RefundCase {
  id: number;
  customerId: string;
  input: RefundInput;
  /** Absent if the model named an order that this customer does not have. */
  item?: string;
  leftCents: number;
  /** The customer's own last messages. `input.reason` is only the model's account of them. */
  words: string[];
  photoCount: number;
  outcome: RefundOutcome;
}
