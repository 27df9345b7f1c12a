import { checkedRuns } from "../workload/checked-runs.mjs";
import { answerWith } from "../workload/tools.mjs";
import { repeat, timed } from "./timing.mjs";

export default async function cpuPerStep(contestant, { steps, streamed, warmUps, runs, shape = "text" }) {
  answerWith(shape);
  const run = checkedRuns(contestant, { script: `${steps}-steps`, streamed });
  await run();
  const firstRunPeakMb = process.resourceUsage().maxRSS / 1024;
  await repeat(warmUps - 1, run);
  const { cpuMs } = await timed(() => repeat(runs, run));
  return { stepMs: cpuMs / (runs * steps), firstRunPeakMb };
}
