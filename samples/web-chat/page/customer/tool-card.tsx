import type { AnswerState, ToolPart } from "../types.js";
import type { SupportChat } from "../chat-state/use-support-chat.js";
import { CardBody } from "./card-body.js";
import { focusContainer } from "./focus.js";

const TITLES: Record<ToolPart["type"], string> = {
  "tool-get_order": "Order",
  "tool-pick_delivery_date": "Delivery date",
  "tool-book_delivery": "Booking",
  "tool-small_refund": "Refund",
  "tool-large_refund": "Refund",
};

export interface CardProps {
  part: ToolPart;
  /** Of the answer that holds the call, if that is the newest. */
  state: AnswerState | undefined;
  chat: SupportChat;
  openDays: string[];
}

export function ToolCard(props: CardProps) {
  // A model can name a tool that does not exist.
  const title = TITLES[props.part.type] ?? "Action";
  const [tone, label] = badgeOf(props);
  return (
    <section className="card" aria-label={title} tabIndex={-1} onClickCapture={focusContainer}>
      <header className="row">
        <h3>{props.part.toolMetadata?.earlier ? `Earlier: ${title}` : title}</h3>
        <span className={`badge ${tone}`}>{label}</span>
      </header>
      <CardBody {...props} />
    </section>
  );
}

function badgeOf({ part, state }: CardProps): [tone: "good" | "waiting" | "bad" | "plain", label: string] {
  if (part.state === "output-available") return ["good", part.type.endsWith("_refund") ? "Paid" : "Done"];
  if (part.state === "output-denied") return ["plain", "Declined"];
  if (part.state === "output-error") {
    if (part.errorText === "unknown") return ["bad", "Outcome unknown"];
    return part.errorText === "not_run" ? ["plain", "Not done"] : ["bad", "Failed"];
  }
  if (state === "running" || part.state === "approval-responded") return ["plain", "Working"];
  const isCustomers = part.state === "approval-requested" || !part.providerExecuted;
  if (state !== "paused") return ["plain", "Not finished"];
  if (part.type === "tool-large_refund") return ["waiting", "With a manager"];
  return ["waiting", isCustomers ? "Your turn" : "Waiting"];
}
