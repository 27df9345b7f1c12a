import { basename, join } from "node:path";
import { OURS } from "../contestants/index.mjs";
import { quantity, table } from "../harness/markdown.mjs";
import { BENCH } from "../harness/paths.mjs";
import { probe } from "../harness/samplers.mjs";
import { chartOf } from "./chart.mjs";
import { METHOD } from "./method.mjs";
import { SET_UPS } from "./set-ups/index.mjs";

const ROWS = [
  { figure: "plain", label: "Billed tokens with no options", against: ["vercel"], maxRatio: 0.2 },
  { figure: "cached", label: "The same, the peers with cache points", maxRatio: 1.03 },
  { figure: "summary", label: "Billed tokens with summaries at 80K", maxRatio: 1 },
  { figure: "lostQuestions", label: "Questions missing from the last request there", max: 0 },
];

export const LONG_RUNS = forTraces(
  ["coding.json", "support.json"].map((name) => join(BENCH, "long-runs/traces", name)),
);

function forTraces(files) {
  const names = files.map((file) => basename(file, ".json"));
  const rowsFor = (name, index) =>
    ROWS.map((row) => ({ ...row, figure: `${row.figure} ${index}`, label: `${row.label}, \`${name}\`` }));
  return {
    id: "long-runs",
    title: "Billed tokens of long runs",
    sample: (id, context) => replayAll(id, files, context),
    once: true,
    withoutBareLoop: true,
    rows: names.flatMap(rowsFor),
    section: (entries) => section(names, finished(entries)),
    chart: (entries) => chart(finished(entries)),
    method: METHOD,
    forTraces,
  };
}

async function replayAll(id, files, context) {
  const sample = { byTrace: [] };
  for (const [index, traceFile] of files.entries()) {
    const tried = [];
    for (const setUp of SET_UPS[id]) {
      const run = probe("long-run", { id, features: setUp.features, traceFile }, { timeoutS: 600 });
      tried.push({ ...setUp, ...(await run(undefined, context)) });
    }
    sample.byTrace.push(tried);
    for (const kind of ["plain", "cached", "summary"])
      sample[`${kind} ${index}`] = standing(id, tried, [kind])?.billed;
    sample[`lostQuestions ${index}`] = standing(id, tried, ["summary"])?.lostQuestions;
  }
  return sample;
}

/** The set-up of these kinds that stands for a contestant: a peer's cheapest, and our worst. */
function standing(id, tried, kinds) {
  const candidates = tried.filter((setUp) => setUp.kinds.some((kind) => kinds.includes(kind)));
  if (id !== OURS) return candidates.toSorted((a, b) => a.billed - b.billed)[0];
  return candidates.toSorted((a, b) => b.lostQuestions - a.lostQuestions || b.billed - a.billed)[0];
}

function finished(entries) {
  return entries
    .filter(({ problem }) => !problem)
    .map(({ contestant, samples }) => ({ ...contestant, ...samples[0] }));
}

function section(names, contestants) {
  const header = [
    "Contestant",
    "Set-up",
    "Summaries",
    "Refused",
    "Largest request",
    "Questions kept",
    "Billed",
  ];
  const tableFor = (name, index) => [
    `Every set-up that was tried on \`${name}\`:`,
    table(
      header,
      contestants.flatMap(({ label, byTrace }) => byTrace[index].map((run) => [label, ...cellsOf(run)])),
    ),
  ];
  return ["## The simulation of long runs", ...names.flatMap(tableFor)];
}

function cellsOf({ label, summaries, refused, largest, questions, lostQuestions, billed }) {
  const counts = [summaries, refused, largest].map((count) => quantity(count));
  return [label, ...counts, `${questions - lostQuestions} of ${questions}`, quantity(billed)];
}

function chart(contestants) {
  const linesOf = (kinds) =>
    contestants.map(({ id, label, byTrace }) => {
      const { billedByStep, questions, lostQuestions } = standing(id, byTrace[0], kinds);
      return { id, label, values: billedByStep, kept: 1 - lostQuestions / questions };
    });
  return chartOf([
    { title: "With no options", lines: linesOf(["plain"]) },
    { title: "Cached, and summarised or pruned at 80K", lines: linesOf(["summary", "pruned"]) },
  ]);
}
