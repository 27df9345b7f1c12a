import { encodeWhole, toolUseIdAt } from "../endpoint/encode.mjs";
import { refusal } from "../endpoint/respond.mjs";
import { PRICES, PromptCache } from "./prompt-cache.mjs";
import { scriptedModel } from "./scripted-model.mjs";

/** The endpoint's side of one run: a model that does the job, an empty cache, and the bill so far. */
export function startSimulation(job) {
  const replyTo = scriptedModel(job);
  const cache = new PromptCache();
  const bill = { modelCalls: 0, uncached: 0, written: 0, read: 0, billed: 0 };

  function answer(request) {
    for (const [kind, tokens] of Object.entries(cache.charge(request))) {
      bill[kind] += tokens;
      bill.billed += tokens * PRICES[kind];
    }
    return encodeWhole(replyTo(request), toolUseIdAt(bill.modelCalls++));
  }

  function respond(body) {
    try {
      return { status: 200, headers: { "content-type": "application/json" }, body: answer(JSON.parse(body)) };
    } catch (error) {
      return refusal(error.message);
    }
  }

  return { bill, respond };
}
