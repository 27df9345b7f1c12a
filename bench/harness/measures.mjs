import { OURS } from "../contestants/index.mjs";
import { LONG_RUNS } from "../long-runs/measure.mjs";
import { OLD_CHATS } from "../old-chats/measure.mjs";
import { QUOTA } from "../quota/measure.mjs";
import { TOKENS } from "../tokens/measure.mjs";
import { CHAT } from "../workload/scripts.mjs";
import { coldStart, connections, handlerSize, manyTools, probe, runToolsSize } from "./samplers.mjs";

// A measure's `sample` gives figures, and each of its `rows` shows one. A row's limit is `maxRatio`, to the best
// peer, or `max`. A measure takes `perRound` samples in each round, or is taken `once`. A measure or a row can be
// `oursOnly`, or `against` some peers only. A measure's `section` adds to the report. One whose rows depend on
// the traces gives itself for them with `forTraces`. One that `isSlow` is taken only if it is named.

export function entrantsOf({ oursOnly, withoutBareLoop, against }, contestants) {
  if (against) return contestants.filter(({ id }) => id === OURS || against.includes(id));
  return contestants.filter(({ id, peer }) => id === OURS || (!oursOnly && (peer || !withoutBareLoop)));
}

const HEAP_CHECKPOINTS = [2000, 4000, 6000, 8000, 10_000];

/** A sample of these takes under a second, so a busy moment of the machine can spoil it whole. */
const SHORT_SAMPLES = { perRound: 3, method: "Three samples a round." };

function tenSteps(id, { label, streamed }) {
  const [warmUps, runs] = [20, 20];
  return {
    id,
    sample: probe("steps", { steps: 10, streamed, warmUps, runs }),
    perRound: SHORT_SAMPLES.perRound,
    rows: [{ figure: "stepMs", label, unit: "ms", maxRatio: 0.8 }],
    method: `CPU time of ${runs} runs in a row, after ${warmUps} to warm up, divided by their steps. ${SHORT_SAMPLES.method}`,
  };
}

function deltas(id, { label, script }) {
  return {
    id,
    sample: probe("deltas", { script }, { timeoutS: 20 }),
    rows: [{ figure: "cpuMs", label, unit: "ms", maxRatio: 0.35 }],
    method: "CPU time of one streamed run whose reader takes every delta, after one 10-step run to warm up.",
  };
}

function chatPosts() {
  const chats = 3;
  const label = `CPU for a \`useChat\` post with a tool step and ${CHAT.deltas} deltas`;
  return {
    id: "chat",
    sample: (route, context) => probe("chat-posts", { route, chats }, { timeoutS: 180 })(undefined, context),
    against: ["vercel"],
    rows: [{ figure: "postMs", label, unit: "ms", maxRatio: 0.35 }],
    method:
      `The mean of turns ${CHAT.older + 1} to ${CHAT.turns} of ${chats} chats, after one whole chat to warm up, ` +
      "beside the route in Vercel's docs only. Each route parses the whole history, as `useChat` posts it by " +
      "default, and its response is read to the end. converse-tools uses `chatResponse` with `memoryStore`, and " +
      "shows every tool. Vercel's route stores nothing. The AI SDK's own reader checks the first chat's answers, " +
      "and the others must be as long.",
  };
}

export const MEASURES = [
  TOKENS,
  LONG_RUNS,
  tenSteps("steps", { label: "CPU per step, 10 steps, Converse", streamed: false }),
  tenSteps("stream", { label: "CPU per step, 10 steps, streamed", streamed: true }),
  {
    id: "records",
    sample: probe("steps", { steps: 10, streamed: false, warmUps: 15, runs: 20, shape: "records" }),
    perRound: SHORT_SAMPLES.perRound,
    rows: [{ figure: "stepMs", label: "CPU per step, results of 24 records", unit: "ms", maxRatio: 0.8 }],
    method:
      "Each result is 24 small records of five fields, one of them a list. CPU time of 20 Converse runs of " +
      `10 steps, after 15 to warm up, divided by their steps. ${SHORT_SAMPLES.method}`,
  },
  {
    id: "long",
    sample: probe("steps", { steps: 100, streamed: false, warmUps: 1, runs: 1 }),
    perRound: SHORT_SAMPLES.perRound,
    rows: [
      { figure: "stepMs", label: "CPU per step, 100 steps, Converse", unit: "ms", maxRatio: 0.45 },
      { figure: "firstRunPeakMb", label: "Peak memory, 100 steps", unit: "MB", maxRatio: 0.85 },
    ],
    method:
      "Two runs in one process. Memory is its peak resident size at the end of the first, loading included. " +
      `CPU time is that of the second, divided by its steps. ${SHORT_SAMPLES.method}`,
  },
  {
    id: "burst",
    sample: probe("burst", { atOnce: 200 }),
    rows: [
      { figure: "secondMs", label: "200 streamed 3-step runs at once, warm", unit: "ms", maxRatio: 0.6 },
      { figure: "firstMs", label: "The same, in a new process", unit: "ms" },
    ],
    method:
      "Wall time until the last run ends, for two bursts in one process. The first starts after the imports, " +
      "with no connection open; the second is the warm one.",
  },
  QUOTA,
  chatPosts(),
  deltas("text", { label: "CPU for 20,000 text deltas", script: "long-text" }),
  deltas("input", { label: "CPU for 1 MB of tool input in 20-byte deltas", script: "large-input" }),
  {
    id: "cold",
    sample: coldStart,
    perRound: 5,
    rows: [{ figure: "coldMs", label: "Cold start to the end of a 2-step run", unit: "ms", maxRatio: 0.95 }],
    method:
      "Wall time from spawning Node on the minified handler to its answer, less that of an empty process " +
      "spawned just before with the same environment. Five samples a round.",
  },
  {
    id: "size",
    sample: handlerSize,
    once: true,
    rows: [{ figure: "kb", label: "Minified handler, the SDK included", unit: "KB", maxRatio: 0.78 }],
    method:
      "A handler that makes one Converse run with the five tools, bundled by esbuild with `--bundle --minify " +
      "--platform=node --target=node22 --format=esm --main-fields=module,main`.",
  },
  {
    id: "connections",
    sample: connections,
    once: true,
    rows: [
      { figure: "whole", label: "Connections for 10 steps, Converse", max: 1 },
      { figure: "streamed", label: "Connections for 10 steps, streamed", max: 1 },
    ],
    method: "TCP connections that the endpoint accepts from a new process that makes one run.",
  },
  {
    id: "run-tools",
    sample: runToolsSize,
    once: true,
    oursOnly: true,
    rows: [
      { figure: "kb", label: "Bundle of `runTools` alone", unit: "KB", max: 32 },
      { figure: "heavyFiles", label: "Files of Ajv or the SDK in it", max: 0 },
    ],
    method: "Bundled with the same flags as the handlers.",
  },
  {
    id: "tools",
    sample: manyTools,
    oursOnly: true,
    rows: [
      { figure: "manyMs", label: "500 tools: `createToolbox` and a run that uses one", unit: "ms" },
      { figure: "fewMs", label: "The same with 5 tools", unit: "ms" },
      { figure: "compiledMs", label: "The same with 500, all checked by `toolbox.compile()`", unit: "ms" },
    ],
    method:
      "Wall time in a new process, after the imports, to define the tools, make the toolbox and finish a " +
      "2-step run. No two schemas are the same.",
  },
  {
    id: "repair",
    sample: probe("repair", { sizes: [1000, 10_000] }),
    oursOnly: true,
    rows: [
      { figure: 1000, label: "`repairMessages` on 1,000 damaged messages", unit: "ms" },
      { figure: 10_000, label: "The same on 10,000", unit: "ms" },
    ],
    method: "Median wall time of 21 calls, once warm. Every call has the same id, and half have no result.",
  },
  {
    id: "heap",
    sample: probe("heap", { checkpoints: HEAP_CHECKPOINTS }, { nodeFlags: ["--expose-gc"], timeoutS: 180 }),
    once: true,
    oursOnly: true,
    rows: [
      ...HEAP_CHECKPOINTS.map((runs) => ({
        figure: runs,
        label: `Heap after ${runs.toLocaleString("en-US")} runs`,
        unit: "MB",
      })),
      { figure: "growthMb", label: "Growth from the first of these to the last", unit: "MB", max: 1 },
    ],
    method:
      "Heap in use after a forced collection, in one process that makes 2-step runs, ten at a time, half of " +
      "them streamed.",
  },
  OLD_CHATS,
];
