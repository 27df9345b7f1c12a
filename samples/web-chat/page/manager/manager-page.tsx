import { useState } from "react";
import type { RefundCase } from "../../server/api-types.js";
import { Header } from "../header.js";
import { usePolling } from "../use-polling.js";
import { RefundCard } from "./refund-card.js";

const isWaiting = ({ outcome }: RefundCase) => outcome.status === "waiting";

/** No card leaves or changes its place, or another could slide under the pointer and be paid. */
function merge(shown: RefundCase[] | undefined, fresh: RefundCase[]): RefundCase[] {
  if (!shown) return [...fresh.filter(isWaiting), ...fresh.filter((refund) => !isWaiting(refund))];
  const byId = new Map(shown.map((refund) => [refund.id, refund]));
  for (const refund of fresh) {
    // A list that was read just before the payment can arrive just after it.
    if (byId.get(refund.id)?.outcome.status === "paid" && refund.outcome.status !== "paid") continue;
    byId.set(refund.id, refund);
  }
  return [...byId.values()];
}

export function ManagerPage() {
  const [refunds, setRefunds] = useState<RefundCase[]>();
  const update = (fresh: RefundCase[]) => setRefunds((shown) => merge(shown, fresh));
  const { isOffline } = usePolling("/api/refunds", update);
  const waiting = refunds?.filter(isWaiting).length;

  return (
    <>
      <Header title="Manager">
        <a href="/">Customer chat</a>
      </Header>
      <main className="desk">
        <div className="desk-head">
          <h2>Refunds</h2>
          <p role="status" className={isOffline ? "problem" : "muted"}>
            {isOffline ? "We cannot reach the shop. Trying again…" : summaryOf(waiting)}
          </p>
        </div>
        {refunds?.map((refund) => (
          <RefundCard key={refund.id} refund={refund} onChange={(changed) => update([changed])} />
        ))}
      </main>
    </>
  );
}

function summaryOf(waiting: number | undefined): string {
  if (waiting === undefined) return "Loading…";
  return waiting === 0 ? "Nothing is waiting." : `${waiting} to decide`;
}
