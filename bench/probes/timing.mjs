import { writeFileSync } from "node:fs";

/** The CPU time (user and system, all threads) and the wall time of `work`, profiled if that was asked for. */
export async function timed(work) {
  const saveProfile = process.env.BENCH_PROFILE && (await startProfile(process.env.BENCH_PROFILE));
  // First, since Node loads `performance` when it is first used, which is not the contestant's cost.
  const startedAt = performance.now();
  const cpuBefore = process.cpuUsage();
  await work();
  const wallMs = performance.now() - startedAt;
  const { user, system } = process.cpuUsage(cpuBefore);
  if (saveProfile) await saveProfile();
  return { cpuMs: (user + system) / 1000, wallMs };
}

export async function repeat(times, work) {
  for (let done = 0; done < times; done++) await work();
}

async function startProfile(file) {
  const { Session } = await import("node:inspector/promises");
  const session = new Session();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.setSamplingInterval", { interval: 250 });
  await session.post("Profiler.start");
  return async () => {
    const { profile } = await session.post("Profiler.stop");
    writeFileSync(file, JSON.stringify(profile));
  };
}
