import { TooSlow } from "./fresh-process.mjs";
import { entrantsOf } from "./measures.mjs";

/** Gives, for each measure, an entry per contestant: its `samples`, or the `problem` that ended them. */
export async function takeSamples({ measures, contestants, rounds, catalogueFile }, endpoint) {
  const results = [];
  for (const measure of measures) {
    const entries = entrantsOf(measure, contestants).map((contestant) => ({ contestant, samples: [] }));
    const turns = measure.once ? 1 : rounds * (measure.perRound ?? 1);
    const startedAt = performance.now();
    for (let turn = 0; turn < turns; turn++) {
      for (const entry of rotated(entries, turn))
        if (!entry.problem) await addSample(entry, measure, { endpoint, catalogueFile });
    }
    console.error(`${measure.id}: ${Math.round((performance.now() - startedAt) / 1000)} s`);
    results.push({ measure, entries });
  }
  return results;
}

/** Contestants take turns, and another goes first each time, so that the machine's drift falls on all alike. */
function rotated(entries, turn) {
  return entries.map((_, index) => entries[(index + turn) % entries.length]);
}

async function addSample(entry, measure, context) {
  try {
    entry.samples.push(await measure.sample(entry.contestant.id, context));
  } catch (error) {
    // Being too slow is a result. Anything else means that the work was not done, and fails the benchmark.
    entry.failed = !(error instanceof TooSlow);
    entry.problem = entry.failed ? "failed" : error.message;
    console.error(`${measure.id}, ${entry.contestant.id}: ${error.message}`);
  }
}
