import { useState, type SyntheticEvent } from "react";
import type { WaitingRefund } from "../server/waiting-refund.js";
import { dollars } from "./format.js";
import { Header } from "./header.js";
import { usePolling } from "./use-polling.js";

export function ManagerPage() {
  const [refunds, setRefunds] = useState<WaitingRefund[]>();
  const [notice, setNotice] = useState("");
  const { isOffline } = usePolling<WaitingRefund[]>("/api/refunds", setRefunds);

  return (
    <>
      <Header title="Manager">
        <a href="/">Customer chat</a>
      </Header>
      <main className="desk">
        <h2>Refunds to decide</h2>
        <p role="status">{isOffline ? "We cannot reach the shop. Trying again…" : notice}</p>
        {refunds?.length === 0 && <p className="card muted">Nothing is waiting.</p>}
        {refunds?.map((refund) => (
          <RefundForm
            key={`${refund.conversationId}#${refund.toolUseId}`}
            refund={refund}
            onDone={setNotice}
          />
        ))}
      </main>
    </>
  );
}

function RefundForm({ refund, onDone }: { refund: WaitingRefund; onDone: (notice: string) => void }) {
  const { conversationId, toolUseId, input } = refund;
  const [amount, setAmount] = useState((input.amountCents / 100).toFixed(2));
  const [isSent, setSent] = useState(false);

  async function decide(event: SyntheticEvent, approved: boolean) {
    event.preventDefault();
    setSent(true);
    const amountCents = Math.round(Number(amount) * 100);
    const response = await fetch("/api/refunds", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ conversationId, toolUseId, approved, amountCents }),
    }).catch(() => new Response("We cannot reach the shop.", { status: 503 }));
    const verdict = approved ? `Approved ${dollars(amountCents)}` : "Declined the refund";
    onDone(response.ok ? `${verdict} for order ${input.orderId}.` : await response.text());
    setSent(response.ok);
  }

  return (
    <form className="card" onSubmit={(event) => void decide(event, true)}>
      <p className="row">
        <strong>{refund.item ?? "Unknown order"}</strong>
        <span className="badge waiting">Asks for {dollars(input.amountCents)}</span>
      </p>
      <p className="muted">
        Order {input.orderId} · {refund.customerId} · {dollars(refund.leftCents)} left to refund
      </p>
      <blockquote>{input.reason}</blockquote>
      <div className="actions">
        <label>
          Amount in dollars
          <input
            type="number"
            required
            min="0.01"
            max={refund.leftCents / 100}
            step="0.01"
            value={amount}
            onChange={({ target }) => setAmount(target.value)}
          />
        </label>
        <button className="primary" disabled={isSent}>
          Approve
        </button>
        <button type="button" disabled={isSent} onClick={(event) => void decide(event, false)}>
          Decline
        </button>
      </div>
    </form>
  );
}
