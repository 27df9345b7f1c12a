import assert from "node:assert/strict";
import { Replay } from "../long-runs/replay.mjs";
import { BYTES_PER_TOKEN, SUMMARY_TOKENS } from "../long-runs/settings.mjs";
import { readTrace } from "../long-runs/trace.mjs";
import { billOf, PRICES } from "../simulation/bill.mjs";
import { requestsOf } from "../simulation/endpoint.mjs";
import { blocksOf, textOf } from "../simulation/text.mjs";
import { timed } from "./timing.mjs";

/** Replays a trace in one set-up, and rejects unless every step was played. */
export default async function replayTrace(_, { id, features, traceFile }) {
  const { startChat } = await import(`../long-runs/set-ups/${id}.mjs`);
  const trace = readTrace(traceFile);
  const replay = new Replay(trace);
  let lostQuestions = 0;

  // The endpoint's cache expires by this clock.
  const startedAt = Date.now();
  Date.now = () => startedAt + replay.atS * 1000;

  async function holdChats() {
    for (const chat of trace.chats) {
      const ask = startChat(trace, features);
      for (const { prompt, steps } of chat)
        assert.equal((await ask(prompt)).trim(), steps.at(-1).text.trim());
      const lastRequest = blocksOf(replay.played.at(-1)).map(textOf).join("\n");
      lostQuestions += chat.filter(({ prompt }) => !lastRequest.includes(prompt.trim())).length;
    }
  }

  const script = (request) => replay.reply(request);
  const requests = await requestsOf(() => timed(holdChats), script, { bytesPerToken: BYTES_PER_TOKEN });
  assert.ok(replay.isOver, "Not every step was played.");

  const billedByStep = runningBill(requests, replay);
  return {
    ...billOf(requests),
    billed: billedByStep.at(-1),
    billedByStep,
    summaries: replay.summaries.size,
    refused: requests.filter(({ refusal }) => refusal).length,
    largest: Math.max(...replay.played.map(({ usage }) => usage.totalTokens - usage.outputTokens)),
    questions: trace.chats.flat().length,
    lostQuestions,
  };
}

/** A summary is billed with the step that follows it. */
function runningBill(requests, { summaries }) {
  const totals = [];
  let total = 0;
  for (const request of requests.filter(({ usage }) => usage)) {
    total += billOf([request]).billed;
    if (summaries.has(request)) total += SUMMARY_TOKENS * PRICES.summary;
    else totals.push(Math.round(total));
  }
  return totals;
}
