import { sleep } from "../../support/abort.js";
import { writeUnits } from "./items.js";
import type { Table } from "./table.js";

/** A partition takes 1,000 write units a second. */
const MS_PER_UNIT = 1;
/** So a second's worth of writes goes at once. */
const BURST_MS = 1000;
const THROTTLED = /^(ProvisionedThroughputExceededException|ThrottlingException|RequestLimitExceeded)$/;
/** Each comes on top of the client's own retries. */
const RETRY_DELAYS_MS = [50, 100, 200, 400, 800, 1600, 3200];

/** The table, with each conversation's puts kept to the rate of one partition. */
export function paced(table: Table): Table {
  /** When each conversation's puts so far are paid for. The one that has rested longest comes first. */
  const paidAt = new Map<string | undefined, number>();

  function reserve(id: string | undefined, units: number): number {
    const now = performance.now();
    const until = Math.max(paidAt.get(id) ?? now, now) + units * MS_PER_UNIT;
    paidAt.delete(id);
    paidAt.set(id, until);
    for (const [other, time] of paidAt) {
      if (time > now) break;
      paidAt.delete(other);
    }
    return until - now - BURST_MS;
  }

  return {
    ...table,
    async put(item, condition) {
      const waitMs = reserve(item.id?.S, writeUnits(item));
      if (waitMs > 0) await sleep(waitMs);
      return table.put(item, condition);
    },
  };
}

/** For one request of many, whose failure would waste the others. Other writers may share the partition. */
export async function despiteThrottling<T>(request: () => Promise<T>): Promise<T> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      return await request();
    } catch (error) {
      if (!THROTTLED.test((error as Error).name)) throw error;
    }
    await sleep(delayMs * (0.5 + Math.random() / 2));
  }
  return request();
}
