// Starts the servers, and runs each probe of the measure in turn.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Aborted, TooSlow } from "../harness/fresh-process.mjs";
import { WORK } from "../harness/paths.mjs";
import { probe } from "../harness/samplers.mjs";
import { DATABASE_SERVERS, startModel } from "./servers/start.mjs";
import { ENTRY_POINT_NAMES, HEAP_MB, STEP_COUNTS } from "./settings.mjs";

const PREPARING = { timeoutS: 900 };
const MEASURING = { timeoutS: 120, nodeFlags: [`--max-old-space-size=${HEAP_MB}`] };

export async function takeSample({ endpoint, profileFile }) {
  const model = await startModel(endpoint.env);
  const folder = mkdtempSync(join(WORK, "old-chats-"));
  const env = { ...endpoint.env, AWS_ENDPOINT_URL: model.url };
  const run = (name, parameters, limits) =>
    probe(name, parameters, limits)(undefined, { endpoint: { env }, profileFile });

  try {
    const withinTurn = await costsWithinTurn(run);
    const stages = await run("build-chat", { folder }, PREPARING);
    const cases = [];
    for (const database of DATABASE_SERVERS) cases.push(...(await casesOn(database, { stages, run, env })));
    return { ...withinTurn, stages, cases };
  } finally {
    model.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

async function costsWithinTurn(run) {
  const steps = {};
  for (const [length, count] of Object.entries(STEP_COUNTS))
    steps[length] = await measure(run, "browser-steps", { steps: count });
  const approvals = {};
  for (const entryPointName of ENTRY_POINT_NAMES)
    approvals[entryPointName] = await measure(run, "approvals", { entryPointName });
  return { steps, approvals };
}

/** A case is one entry point, at one age of the chat, on one database. */
async function casesOn({ id, label, start }, { stages, run, env }) {
  const started = await start(env);
  if (!started) return [];
  const server = { id, url: started.url };
  const cases = [];
  try {
    for (const stage of stages) {
      await run("copy-chat", { server, stage }, PREPARING);
      for (const entryPointName of ENTRY_POINT_NAMES) {
        console.error(`old-chats: ${label}, ${entryPointName}, ${stage.age} turns`);
        const figures = await measure(run, "old-chat-turns", { server, stage, entryPointName });
        cases.push({ database: label, entryPointName, age: stage.age, ...figures });
      }
    }
  } finally {
    await started.stop();
  }
  return cases;
}

/** To run out of time or memory is a result, and is given as a `problem`. */
async function measure(run, name, parameters) {
  try {
    return await run(name, parameters, MEASURING);
  } catch (error) {
    if (error instanceof TooSlow) return { problem: error.message };
    if (error instanceof Aborted) return { problem: `over ${HEAP_MB} MB` };
    throw error;
  }
}
