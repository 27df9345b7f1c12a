import { spawn } from "node:child_process";
import { once } from "node:events";
import { BENCH } from "./paths.mjs";

export class TooSlow extends Error {}
/** Node aborts when its heap is full. */
export class Aborted extends Error {}

/** Runs Node to its end. Gives the line of JSON that it printed, and the time from its start to that line. */
export async function freshProcess(args, { env, timeoutS = 60 }) {
  const startedAt = performance.now();
  const child = spawn(process.execPath, args, {
    cwd: BENCH,
    env,
    stdio: ["ignore", "pipe", "inherit"],
    timeout: timeoutS * 1000,
    killSignal: "SIGKILL",
  });
  let output = "";
  let elapsedMs;
  child.stdout.setEncoding("utf8").on("data", (text) => {
    elapsedMs = performance.now() - startedAt;
    output += text;
  });

  const [code, signal] = await once(child, "close");
  if (child.killed) throw new TooSlow(`over ${timeoutS} s`);
  if (signal === "SIGABRT") throw new Aborted("The process aborted.");
  if (code !== 0) throw new Error(`The process ended with ${signal ?? `code ${code}`}.`);
  return { printed: JSON.parse(output), elapsedMs };
}
