import { probe } from "../harness/samplers.mjs";

const BATCH = { workers: 50, runs: 500 };
const TERMS = { perSecond: 20, replyMs: 1000 };
const STEPS = 2;

async function sample(id, context) {
  const batch = probe("batch", { ...BATCH, script: `${STEPS}-steps` }, { timeoutS: 150 });
  const { failures, wallMs, throttled } = await context.endpoint.underQuota(TERMS, () => batch(id, context));
  // The bucket starts full, and the last reply still has to be written.
  const requests = (BATCH.runs - failures) * STEPS;
  const allowedMs = (requests / TERMS.perSecond - 1) * 1000 + TERMS.replyMs;
  return { failures, throttled, overQuota: wallMs / allowedMs };
}

export const QUOTA = {
  id: "quota",
  sample,
  once: true,
  against: ["vercel"],
  rows: [
    { figure: "failures", label: `Failed runs of ${BATCH.runs}, under a quota`, max: 0 },
    { figure: "throttled", label: "Throttled requests in that batch", maxRatio: 1 },
    { figure: "overQuota", label: "Its time, over what the quota allows", max: 1.3 },
  ],
  method:
    `${BATCH.workers} workers in one process share ${BATCH.runs} runs of ${STEPS} steps, with default retries, in real ` +
    `time. The endpoint admits ${TERMS.perSecond} requests a second, from a bucket that holds a second's worth and ` +
    `refills continuously. A reply takes ${TERMS.replyMs} ms, and throttling is answered at once. The time that the ` +
    "quota allows is that for the runs which finished. One sample, beside Vercel's SDK only.",
};
