import { quantity, table } from "../harness/markdown.mjs";
import { probe } from "../harness/samplers.mjs";
import { readCatalogue } from "./catalogue.mjs";
import { METHOD } from "./method.mjs";
import { EVERY_TOOL_SENT, SET_UPS } from "./set-ups/index.mjs";

export const TOKENS = {
  id: "tokens",
  sample: cheapestSetUp,
  once: true,
  needsCatalogue: true,
  withoutBareLoop: true,
  rows: [
    { figure: "billed", label: "Billed input tokens, in a simulation", maxRatio: 1 },
    {
      figure: "everyToolSent",
      label: "Simulated tokens with no options and every tool sent",
      oursOnly: true,
    },
    { figure: "share", label: "The share of those left with search and paging", oursOnly: true, max: 0.15 },
  ],
  section,
  method: METHOD,
};

async function cheapestSetUp(id, context) {
  const { catalogueFile } = context;
  const catalogue = readCatalogue(catalogueFile);
  const tried = [];
  for (const setUp of SET_UPS[id]) {
    const run = probe("tokens", { id, features: setUp.features, catalogueFile });
    tried.push({ setUp, ...(await run(undefined, context)) });
  }
  const billed = Math.min(...tried.map((bill) => bill.billed));
  const everyToolSent = tried.find(({ setUp }) => setUp === EVERY_TOOL_SENT)?.billed;
  return { billed, everyToolSent, share: billed / everyToolSent, tried, toolCount: catalogue.length };
}

function section(entries) {
  const done = entries.filter(({ problem }) => !problem);
  if (done.length === 0) return [];
  const header = ["Contestant", "Set-up", "Model calls", "Uncached", "Written", "Read", "Billed"];
  return [
    "## The simulation of billed tokens",
    `Every set-up that was tried, with ${done[0].samples[0].toolCount} tools. Each contestant's cheapest is in bold, and is its figure above.`,
    table(header, done.flatMap(rowsOf)),
  ];
}

function rowsOf({ contestant, samples: [sample] }) {
  return sample.tried.map(({ setUp, modelCalls, uncached, written, read, billed }) => [
    contestant.label,
    setUp.label,
    ...[modelCalls, uncached, written, read].map((count) => quantity(count)),
    billed === sample.billed ? `**${quantity(billed)}**` : quantity(billed),
  ]);
}
