// Seeded, and judged by effects. For a longer search: CHAOS_RUNS=10000 npx jest random-faults
import fc from "fast-check";
import { endpoint } from "../support/helpers.js";
import { Caller } from "./caller.js";
import { expectAllowedEffects, expectEachMessageHeard, expectFinishedResults, newLedger } from "./ledger.js";
import { scenarios } from "./scenarios.js";
import { scriptedModel } from "./world.js";

const seed = Number(process.env.SEED ?? 20261231);
const CHAOS_RUNS = Number(process.env.CHAOS_RUNS ?? 100);

const FEATURES = [
  "a summary was used",
  "a summary failed",
  "a short form was passed on",
  "a tool ran",
  "an approved call ran",
  "a call was refused",
  "edited input ran",
  "an external result was taken",
  "a hook changed a call",
  "a changed call ran",
  "a hidden tool was called",
  "an output was given",
  "a tool was forced",
  "a load failed",
  "a save failed",
  "a save landed and reported failure",
  "error: aborted",
  "error: conflict",
  "a run was cancelled",
  "a run was steered",
  "a release lost to a message",
  "a message was withdrawn",
  "a late result reached the model",
  "a sub-agent paused its parent",
  "a sub-agent's approved call ran",
  ...["prompt", "noPrompt", "sameAgain", "decideAll", "decideOne", "regenerate", "replace", "late"].map(
    (move) => `move: ${move}`,
  ),
];

async function playScenario(scenario, bedrock, model, ledger) {
  const caller = new Caller(scenario, ledger, bedrock);
  const moves = [{ kind: "prompt" }, ...scenario.moves, { kind: "decideAll" }];
  let outcome;
  for (
    let count = 0;
    count < moves.length || !model.isSpent() || outcome.status !== "done" || caller.chat.state !== "answered";
    count++
  ) {
    expect(count).toBeLessThan(moves.length + 24);
    outcome = await caller.move(moves[count] ?? { kind: "decideAll" });
    expect(bedrock.refusals()).toEqual([]);
    expect(caller.chat.state).not.toBe("running");
    expectAllowedEffects(ledger);
    // The results of a turn enter the history together, once none of its calls is open.
    if (caller.chat.state !== "paused") expectFinishedResults(caller.chat.messages, ledger);
  }

  expectEachMessageHeard(ledger, caller.chat);
  const questions = JSON.stringify(caller.chat.messages).match(/"Question \d+\?"/g) ?? [];
  expect(questions).toEqual([...new Set(questions)]);
  // Once there is a short form, one of the two may start from it.
  const tailOf = ({ messages }) => JSON.stringify(outcome.compacted ? messages.at(-1) : messages);
  expect(tailOf(caller.chat)).toBe(tailOf(outcome));
}

test(
  "under random faults, each effect happens at most once and only as allowed, no result is lost, and the chat goes on",
  async () => {
    const seen = new Set();
    let model;
    const bedrock = await endpoint((request) => model.respond(request));
    const property = fc.asyncProperty(scenarios, (scenario) => {
      const ledger = newLedger(seen);
      model = scriptedModel(scenario, ledger);
      bedrock.requests.length = 0;
      return playScenario(scenario, bedrock, model, ledger);
    });
    await fc.assert(property, { seed, numRuns: CHAOS_RUNS, includeErrorInReport: true });
    expect(FEATURES.filter((feature) => !seen.has(feature))).toEqual([]);
  },
  60_000 + CHAOS_RUNS * 300,
);
