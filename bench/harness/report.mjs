import os from "node:os";
import { OURS } from "../contestants/index.mjs";
import { installedVersion, SDK } from "./install.mjs";
import { linesOf } from "./lines.mjs";
import { list, table } from "./markdown.mjs";
import { LIBRARY } from "./paths.mjs";

const COMMON_METHOD = [
  "Every sample is a fresh process, and the contestants take turns. A figure is the median of its samples. " +
    "A process that outlasts its time limit is ended, and shown as over it.",
  "The ratio is converse-tools to the best peer in this run, rounded up. The bare SDK loop is a reference, not a peer: " +
    "it uses the SDK's default client and validates nothing.",
  "Outside the simulations of tokens, all have the same five tools (JSON Schema for converse-tools and the bare loop, zod for the peers) and " +
    "default settings, but for step limits raised to 100 and Strands' printing turned off. Only the cold " +
    "start and the sizes use bundles.",
  "A step is one model call. Each but the last has 5 text deltas and one tool call, whose result is 2 KB of " +
    "JSON; the last has 20 text deltas.",
  "The endpoint is another process on loopback, with TLS, and HTTP/2 or HTTP/1.1 by ALPN. It answers at " +
    "once, each reply in one write.",
  "CPU time is user plus system time of the client's process, all threads. 1 KB is 1,024 bytes.",
  "Every run is checked for its count of tool executions, its last tool input, its final text and, if " +
    "streamed, every delta. The endpoint refuses a request that lacks a signature, a tool or a whole result.",
];

/** The figures as Markdown. Our own limits are no part of it. */
export function report({ contestants, rounds }, results) {
  const lines = linesOf(results);
  const compared = lines.filter(({ oursOnly }) => !oursOnly);
  const alone = lines.filter(({ oursOnly }) => oursOnly);
  const methods = results.map(
    ({ measure }) => `**${measure.title ?? measure.rows[0].label}.** ${measure.method}`,
  );
  return [
    ...(compared.length > 0 ? ["## Side by side", comparedTable(contestants, compared)] : []),
    ...(alone.length > 0 ? ["## converse-tools alone", aloneTable(alone)] : []),
    ...results.flatMap(({ measure, entries }) => measure.section?.(entries) ?? []),
    "## Setup",
    list(setup(contestants, rounds)),
    "## Method",
    list([...COMMON_METHOD, ...methods]),
  ].join("\n\n");
}

function comparedTable(contestants, lines) {
  const header = ["Measure", ...contestants.map(({ label }) => label), "Ratio"];
  const cellsOf = ({ row, figures, ratio }) => [
    row.label,
    ...contestants.map(({ id }) => figures.get(id) ?? ""),
    ratio,
  ];
  return table(header, lines.map(cellsOf));
}

function aloneTable(lines) {
  const cellsOf = ({ row, figures }) => [row.label, figures.get(OURS)];
  return table(["Measure", "Figure"], lines.map(cellsOf));
}

function setup(contestants, rounds) {
  const versions = (names, project) =>
    names.map((name) => `${name} ${installedVersion(name, project)}`).join(", ");
  const memory = `${Math.round(os.totalmem() / 2 ** 30)} GiB`;
  return [
    `${os.cpus()[0].model}, ${os.availableParallelism()} cores, ${memory}, ${os.type()} ${os.arch()}`,
    `Node ${process.versions.node}; rounds: ${rounds}`,
    `As packed: ${versions(["converse-tools", SDK, "ajv"], LIBRARY)}`,
    `The others: ${versions([...contestants.flatMap(({ packages }) => packages), "zod", "esbuild"])}`,
  ];
}
