// What each tool's card says, and the two that the customer answers.
import { day, dollars } from "../format.js";
import type { PartOf } from "../types.js";
import { OrderSummary } from "./order-summary.js";
import type { CardProps } from "./tool-card.js";

export function CardBody({ part, ...rest }: CardProps) {
  switch (part.type) {
    case "tool-get_order":
      return part.state === "output-available" && <OrderSummary order={part.output} />;
    case "tool-pick_delivery_date":
      return <DatePicker part={part} {...rest} />;
    case "tool-book_delivery":
      return part.state === "output-available" && <p>Your order arrives on {day(part.output.date)}.</p>;
    case "tool-small_refund":
    case "tool-large_refund":
      return <Refund part={part} {...rest} />;
  }
}

function DatePicker({ part, state, chat, openDays }: CardProps & { part: PartOf<"pick_delivery_date"> }) {
  // An external tool's result has no type, as it is whatever a browser sent.
  if (part.state === "output-available") return <p>You picked {day(String(Object(part.output).date))}.</p>;
  if (part.state !== "input-available" || part.providerExecuted || state !== "paused") return null;
  const pick = (date: string) => void chat.session.act({ kind: "pick", toolCallId: part.toolCallId, date });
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
  // The input of these is partial, or whatever the model wrote. A manager's change shows in the others.
  if (part.state === "input-streaming" || part.state === "output-error") return null;
  const { toolCallId, input } = part;
  const decide = (approved: boolean) => void chat.session.act({ kind: "approve", toolCallId, approved });
  return (
    <>
      <p className="amount">{dollars(input.amountCents)}</p>
      <p className="muted">Order {String(input.orderId)}</p>
      {part.state === "approval-requested" && state === "paused" && (
        <div className="actions">
          <button className="primary" onClick={() => decide(true)}>
            Confirm refund
          </button>
          <button onClick={() => decide(false)}>No, thanks</button>
        </div>
      )}
    </>
  );
}
