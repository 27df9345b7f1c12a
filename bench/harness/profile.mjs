import { mkdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { quantity, table } from "./markdown.mjs";
import { entrantsOf } from "./measures.mjs";
import { WORK } from "./paths.mjs";

const TOP = 30;

/** Says where one sample's time goes, warm-up left out; for a bundle, where its bytes go. */
export async function profile({ measures, contestants, catalogueFile }, endpoint) {
  const folder = join(WORK, "profiles");
  mkdirSync(folder, { recursive: true });
  const sections = [];
  for (const measure of measures) {
    for (const { id } of entrantsOf(measure, contestants)) {
      const profileFile = join(folder, `${measure.id}.${id}.cpuprofile`);
      const { sources } = await measure.sample(id, { endpoint, profileFile, catalogueFile });
      sections.push(`## ${measure.id}, ${id}`, ...(sources ? [sizeTable(sources)] : timeTables(profileFile)));
    }
  }
  return sections.join("\n\n");
}

function sizeTable(sources) {
  const sizes = sources.map(([path, bytes]) => [packageOf(path), bytes / 1024]);
  return ranking("Package", sizes, "KB");
}

function timeTables(file) {
  const { nodes, samples, timeDeltas } = JSON.parse(readFileSync(file, "utf8"));
  const frames = new Map(nodes.map((node) => [node.id, node.callFrame]));
  const ticks = samples
    .map((id, index) => ({ frame: frames.get(id), ms: timeDeltas[index] / 1000 }))
    // The cost of starting the profiler is not the contestant's.
    .filter(({ frame }) => frame.url !== "node:inspector");
  const selfTimes = (nameOf) => ticks.map(({ frame, ms }) => [nameOf(frame), ms]);
  return [
    `Self time of the main thread. Chrome's DevTools open the whole profile: ${relative(process.cwd(), file)}`,
    ranking("Package", selfTimes(ownerOf), "ms"),
    ranking("Function", selfTimes(placeOf), "ms"),
  ];
}

function ownerOf({ url, functionName }) {
  if (url.startsWith("node:")) return "Node's JavaScript";
  if (url) return packageOf(url);
  // V8 names its own states in brackets: (idle), (program), (garbage collector).
  return functionName.startsWith("(") ? functionName : "Native code";
}

function placeOf({ url, functionName, lineNumber }) {
  const place = url && `${url.replace(/.*\/(node_modules|bench)\//, "")}:${lineNumber + 1}`;
  return `${functionName || "(anonymous)"} ${place}`;
}

function packageOf(path) {
  return /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? "The benchmark's files and bundles";
}

function ranking(heading, amounts, unit) {
  const totals = new Map();
  for (const [name, amount] of amounts) totals.set(name, (totals.get(name) ?? 0) + amount);
  const sum = amounts.reduce((sum, [, amount]) => sum + amount, 0);
  const rows = [...totals]
    .sort(([, a], [, b]) => b - a)
    .slice(0, TOP)
    .map(([name, amount]) => [name, quantity(amount, unit), `${((100 * amount) / sum).toFixed(1)}%`]);
  return table([heading, "Amount", "Share"], rows);
}
