/** Starts jobs in order, at most `concurrency` at once. One that is `alone` overlaps no other. `run` must not reject. */
export async function schedule<Job, Result>(
  jobs: Job[],
  { concurrency, alone }: { concurrency: number; alone: (job: Job) => boolean },
  run: (job: Job) => Promise<Result>,
): Promise<Result[]> {
  const results: Promise<Result>[] = [];
  let running = 0;
  let wake = () => {};
  const fewerThan = async (limit: number) => {
    while (running >= limit) await new Promise<void>((resolve) => (wake = resolve));
  };

  for (const job of jobs) {
    await fewerThan(alone(job) ? 1 : concurrency);
    running++;
    results.push(
      run(job).finally(() => {
        running--;
        wake();
      }),
    );
    if (alone(job)) await fewerThan(1);
  }
  return Promise.all(results);
}
