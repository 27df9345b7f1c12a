// What each tool's card says, and the two that the customer answers.
import { day, dollars } from "./format.js";
import { OrderSummary } from "./order-summary.js";
import type { CardProps } from "./tool-card.js";
import type { PartOf } from "./types.js";

export function CardBody({ part, ...rest }: CardProps) {
  switch (part.type) {
    case "tool-get_order":
      return part.output && <OrderSummary order={part.output} />;
    case "tool-pick_delivery_date":
      return <DatePicker part={part} {...rest} />;
    case "tool-book_delivery":
      return part.output && <p>Your order arrives on {day(part.output.date)}.</p>;
    case "tool-small_refund":
    case "tool-large_refund":
      return <Refund part={part} {...rest} />;
  }
}

function DatePicker({ part, state, chat, openDays }: CardProps & { part: PartOf<"pick_delivery_date"> }) {
  if (part.output) return <p>You picked {day(part.output.date)}.</p>;
  if (part.state !== "input-available" || part.providerExecuted || state !== "paused") return null;
  const pick = (date: string) =>
    void chat.addToolOutput({ tool: "pick_delivery_date", toolCallId: part.toolCallId, output: { date } });
  return (
    <div className="days">
      {openDays.map((date) => (
        <button key={date} onClick={() => pick(date)}>
          {day(date)}
        </button>
      ))}
    </div>
  );
}

function Refund({ part, state, chat }: CardProps & { part: PartOf<"small_refund" | "large_refund"> }) {
  // Until a call has been checked, its input is partial, or whatever the model wrote. A manager's change shows here.
  const { amountCents, orderId } = part.input ?? {};
  if (typeof amountCents !== "number" || typeof orderId !== "string") return null;
  const decide = (id: string, approved: boolean) => void chat.addToolApprovalResponse({ id, approved });
  return (
    <>
      <p className="amount">{dollars(amountCents)}</p>
      <p className="muted">Order {orderId}</p>
      {part.state === "approval-requested" && state === "paused" && (
        <div className="actions">
          <button className="primary" onClick={() => decide(part.approval.id, true)}>
            Confirm refund
          </button>
          <button onClick={() => decide(part.approval.id, false)}>No, thanks</button>
        </div>
      )}
    </>
  );
}
