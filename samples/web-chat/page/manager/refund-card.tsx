import { useRef, useState, type SyntheticEvent } from "react";
import type { RefundCase, RefundOutcome, Verdict } from "../../server/api-types.js";
import { post, Refusal } from "../api.js";
import { dollars } from "../format.js";
import { readAmount } from "./amount.js";

/** What came of this page's own last click. */
type Attempt = { kind: "none" | "sending" | "unanswered" } | { kind: "refused"; why: string };

const OUTCOMES: Record<RefundOutcome["status"], string> = {
  waiting: "",
  approved: "Approved, but not paid yet.",
  paid: "Paid",
  failed: "The payment failed. Nothing was paid.",
  declined: "Declined. Nothing was paid.",
  withdrawn: "Withdrawn. Nothing was paid.",
};

interface Props {
  refund: RefundCase;
  onChange: (refund: RefundCase) => void;
}

export function RefundCard({ refund, onChange }: Props) {
  const { id, input, leftCents, outcome } = refund;
  const [amount, setAmount] = useState((input.amountCents / 100).toFixed(2));
  const [attempt, setAttempt] = useState<Attempt>({ kind: "none" });
  const card = useRef<HTMLFormElement>(null);
  const isWaiting = outcome.status === "waiting";

  async function decide(verdict: Verdict) {
    // The button is about to be disabled, which would drop the focus.
    card.current?.focus({ preventScroll: true });
    setAttempt({ kind: "sending" });
    try {
      const decided = await post<RefundCase>(`/api/refunds/${id}`, verdict);
      if (decided) onChange(decided);
      const wasTaken = decided?.outcome.status !== "waiting";
      setAttempt(
        wasTaken ? { kind: "none" } : { kind: "refused", why: "That was not saved. Please try again." },
      );
    } catch (error) {
      setAttempt(error instanceof Refusal ? { kind: "refused", why: error.message } : { kind: "unanswered" });
    }
  }

  function approve(event: SyntheticEvent) {
    event.preventDefault();
    const read = readAmount(amount, leftCents);
    if ("problem" in read) setAttempt({ kind: "refused", why: read.problem });
    else void decide({ approved: true, ...read });
  }

  return (
    <form ref={card} className="card refund" tabIndex={-1} aria-label={`Request ${id}`} onSubmit={approve}>
      <p className="row">
        <strong>{refund.item ?? "Unknown order"}</strong>
        <span className="badge">Asks for {dollars(input.amountCents)}</span>
      </p>
      <p className="muted">
        Order {input.orderId} · {refund.customerId}
      </p>
      <p className="muted">
        {leftCents > 0 ? `${dollars(leftCents)} left to refund` : "Nothing is left to refund"}
      </p>
      <Evidence refund={refund} />
      <div className="decision">
        <fieldset
          className={isWaiting ? "actions" : "actions decided"}
          disabled={!isWaiting || attempt.kind === "sending"}
        >
          <label>
            Amount in dollars
            {/* A number field drops a typed comma, and changes under the scroll wheel. */}
            <input
              inputMode="decimal"
              autoComplete="off"
              value={amount}
              onChange={({ target }) => setAmount(target.value)}
            />
          </label>
          <button className="primary">Approve</button>
          <button type="button" onClick={() => void decide({ approved: false })}>
            Decline
          </button>
        </fieldset>
        <p role="status" className={`outcome ${outcome.status}`}>
          {OUTCOMES[outcome.status]}
          {outcome.status === "paid" && ` ${dollars(outcome.paidCents)}`}
        </p>
      </div>
      <p role="alert" className="problem note">
        {attempt.kind === "refused" && attempt.why}
        {attempt.kind === "unanswered" &&
          isWaiting &&
          "No reply came, so this may have gone through. It is safe to try again."}
      </p>
    </form>
  );
}

function Evidence({ refund: { id, input, words, photoCount } }: { refund: RefundCase }) {
  const photos = Array.from({ length: photoCount }, (_, index) => `/api/refunds/${id}/photo?index=${index}`);
  return (
    <div className="evidence">
      <h3>The customer wrote</h3>
      {words.map((text, index) => (
        <blockquote key={index}>{text}</blockquote>
      ))}
      <div className="photos">
        {photos.map((url, index) => (
          <a key={url} href={url} target="_blank">
            <img src={url} alt={`The customer's photo ${index + 1}`} />
          </a>
        ))}
      </div>
      <h3>The agent's reason</h3>
      <p className="muted">{input.reason}</p>
    </div>
  );
}
