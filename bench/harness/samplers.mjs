// A sampler takes one sample of one contestant: `(id, { endpoint, profileFile, catalogueFile }) => figures`.
import assert from "node:assert/strict";
import { basename, dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { promptFor, SCRIPTS } from "../workload/scripts.mjs";
import { bundleHandler, bundleRunTools } from "./bundles.mjs";
import { freshProcess } from "./fresh-process.mjs";

/** Runs a file of probes/ in a fresh process. */
export function probe(name, parameters, { nodeFlags = [], timeoutS } = {}) {
  return async (contestant, { endpoint, profileFile }) => {
    const job = JSON.stringify({ probe: name, contestant, ...parameters });
    const env = { ...endpoint.env, BENCH_PROFILE: profileFile };
    const { printed } = await freshProcess([...nodeFlags, "probes/main.mjs", job], { env, timeoutS });
    return printed;
  };
}

export async function coldStart(id, { endpoint: { env }, profileFile }) {
  const script = "2-steps";
  const launcher = "probes/invoke-handler.mjs";
  const { file } = await bundleHandler(id, { minify: !profileFile });
  const flags = profileFile ? profileFlags(profileFile) : [];
  const invocation = [...flags, launcher, pathToFileURL(file).href, promptFor(script, false)];

  const empty = await freshProcess([launcher], { env });
  const { printed, elapsedMs } = await freshProcess(invocation, { env });
  assert.deepEqual(printed, { answer: SCRIPTS[script]().at(-1).deltas.join(""), toolRuns: 1 });
  return { coldMs: elapsedMs - empty.elapsedMs };
}

function profileFlags(file) {
  const place = [`--cpu-prof-dir=${dirname(file)}`, `--cpu-prof-name=${basename(file)}`];
  return ["--cpu-prof", "--cpu-prof-interval=250", ...place];
}

export async function handlerSize(id) {
  const { bytes, sources } = await bundleHandler(id);
  return { kb: bytes / 1024, sources };
}

export async function runToolsSize() {
  const { bytes, sources } = await bundleRunTools();
  const isHeavy = ([path, added]) => added > 0 && /node_modules\/(ajv|@aws-sdk|@smithy)/.test(path);
  return { kb: bytes / 1024, heavyFiles: sources.filter(isHeavy).length, sources };
}

export async function connections(id, context) {
  async function opened(streamed) {
    const before = await context.endpoint.connections();
    await probe("one-run", { script: "10-steps", streamed })(id, context);
    return (await context.endpoint.connections()) - before;
  }
  return { whole: await opened(false), streamed: await opened(true) };
}

export async function manyTools(_, context) {
  // This probe makes a toolbox of its own, so it gets no contestant.
  const time = async (parameters) => (await probe("many-tools", parameters)(undefined, context)).wallMs;
  return {
    fewMs: await time({ count: 5 }),
    compiledMs: await time({ count: 500, compileAll: true }),
    // Last, since a profile keeps only the last process.
    manyMs: await time({ count: 500 }),
  };
}
