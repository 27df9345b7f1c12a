import assert from "node:assert/strict";
import { activity } from "../workload/tools.mjs";

/** Asks to look up orders, and rejects unless each was looked up and the model answered. */
export async function checkedTurn(entryPoint, chat, question) {
  const runsBefore = activity.runs;
  assert.ok(await entryPoint.ask(chat, question), "The question was not answered.");
  assert.equal(activity.runs - runsBefore, question.orders);
}
