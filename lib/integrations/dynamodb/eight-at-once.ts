import { schedule } from "../../support/schedule.js";

/** After a failure no more jobs start, and it rejects once those in progress have ended. */
export async function eightAtOnce<Job, Result>(
  jobs: Job[],
  run: (job: Job) => Promise<Result>,
): Promise<Result[]> {
  const failures: unknown[] = [];
  const results = await schedule(jobs, { concurrency: 8, alone: () => false }, async (job) => {
    if (failures.length > 0) return undefined;
    return run(job).catch((error: unknown) => void failures.push(error));
  });
  if (failures.length > 0) throw failures[0];
  return results as Result[];
}
