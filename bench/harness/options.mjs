import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { CONTESTANTS, OURS } from "../contestants/index.mjs";
import { installedVersion } from "./install.mjs";
import { MEASURES } from "./measures.mjs";
import { LIBRARY, ROOT } from "./paths.mjs";

const DEFAULT_ROUNDS = 3;
const MAX_ROUNDS = 50;
const DEFAULT_CATALOGUE = "../shared/tool-catalogue.json";
const idsOf = (items) => items.map((item) => item.id).join(", ");

const DEFAULT_MEASURES = MEASURES.filter(({ isSlow }) => !isSlow);

const USAGE = `Usage: npm run bench -- [options]

  -m, --measures a,b     ${idsOf(DEFAULT_MEASURES)}
                         Only if named: ${idsOf(MEASURES.filter(({ isSlow }) => isSlow))}
  -c, --contestants a,b  ${idsOf(CONTESTANTS)}
  -r, --rounds n         1 to ${MAX_ROUNDS}; the default is ${DEFAULT_ROUNDS}
  -p, --profile measure  Print a CPU profile of ${OURS}, or of the given contestants, in place of the report
      --catalogue file   The tools for "tokens", as { tools: [{ name, description, inputSchema }] }; the default
                         is ${DEFAULT_CATALOGUE}, from the repository's root
      --trace file       A trace for "long-runs", in place of those in bench/long-runs/traces; may be repeated
      --chart file       Write an SVG of the billed tokens over the steps of the first trace
      --no-pack          Use the library as it was last packed
  -h, --help`;

export function readOptions(args) {
  const flags = parseFlags(args);
  if (flags.help) {
    console.log(USAGE);
    process.exit();
  }
  const rounds = Number(flags.rounds ?? DEFAULT_ROUNDS);
  if (!Number.isInteger(rounds) || rounds < 1 || rounds > MAX_ROUNDS) refuse(`Bad rounds: ${flags.rounds}`);
  const catalogueFile = flags.catalogue ? fromCaller(flags.catalogue) : join(ROOT, DEFAULT_CATALOGUE);
  const traceFiles = flags.trace?.map(fromCaller);
  const missing = traceFiles?.find((file) => !existsSync(file));
  if (missing) refuse(`There is no ${missing}.`);
  const named = flags.profile ?? flags.measures;
  const measures = runnable(named ? choose(MEASURES, named) : DEFAULT_MEASURES, catalogueFile);
  if (flags.chart && !measures.some(({ chart }) => chart)) refuse('--chart needs the measure "long-runs".');
  return {
    measures: measures.map((measure) => (traceFiles && measure.forTraces?.(traceFiles)) ?? measure),
    chartFile: flags.chart && fromCaller(flags.chart),
    catalogueFile,
    contestants: choose(CONTESTANTS, flags.contestants ?? (flags.profile && OURS)),
    rounds,
    profile: Boolean(flags.profile),
    pack: !flags["no-pack"] || !installedVersion("converse-tools", LIBRARY),
  };
}

/** npm runs a script in the root, and keeps the caller's folder in INIT_CWD. */
const fromCaller = (file) => resolve(process.env.INIT_CWD ?? "", file);

function parseFlags(args) {
  const options = {
    measures: { type: "string", short: "m" },
    contestants: { type: "string", short: "c" },
    rounds: { type: "string", short: "r" },
    profile: { type: "string", short: "p" },
    catalogue: { type: "string" },
    trace: { type: "string", multiple: true },
    chart: { type: "string" },
    "no-pack": { type: "boolean" },
    help: { type: "boolean", short: "h" },
  };
  try {
    return parseArgs({ args, options }).values;
  } catch (error) {
    refuse(error.message);
  }
}

function choose(items, list) {
  if (!list) return items;
  const ids = list.split(",");
  const unknown = ids.filter((id) => !items.some((item) => item.id === id));
  if (unknown.length > 0) refuse(`Unknown name: ${unknown.join(", ")}`);
  return items.filter((item) => ids.includes(item.id));
}

function runnable(measures, catalogueFile) {
  if (existsSync(catalogueFile)) return measures;
  for (const { id } of measures.filter((measure) => measure.needsCatalogue))
    console.error(`${id}: skipped, as there is no ${catalogueFile}. Name a catalogue with --catalogue.`);
  return measures.filter((measure) => !measure.needsCatalogue);
}

function refuse(problem) {
  console.error(`${problem}\n\n${USAGE}`);
  process.exit(2);
}
