import assert from "node:assert/strict";
import { promptFor, SCRIPTS } from "../workload/scripts.mjs";
import { timed } from "./timing.mjs";

export default async function batch(contestant, { script, workers, runs }) {
  const expected = SCRIPTS[script]().at(-1).deltas.join("");
  let started = 0;
  let failures = 0;

  async function work() {
    while (started++ < runs) {
      try {
        assert.equal(await contestant.converse(promptFor(script, false)), expected);
      } catch (error) {
        // Giving up on throttling is a result. Anything else means that the work was not done.
        if (!error.message.includes("Too many tokens")) throw error;
        failures++;
      }
    }
  }

  const { wallMs } = await timed(() => Promise.all(Array.from({ length: workers }, work)));
  return { failures, wallMs };
}
