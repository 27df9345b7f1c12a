import type { Chat, RefundInput } from "./tools.js";

/** A row of the manager's page. */
export interface WaitingRefund extends Chat {
  toolUseId: string;
  input: RefundInput;
  /** Absent if the model named an order that this customer does not have. */
  item?: string;
  leftCents: number;
}
