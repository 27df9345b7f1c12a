import assert from "node:assert/strict";
import { loadConversation, memoryStore } from "#converse-tools";
import { ENTRY_POINTS } from "../old-chats/entry-points.mjs";
import { askToRefund } from "../old-chats/questions.mjs";
import { APPROVALS, DECISIONS_PER_END } from "../old-chats/settings.mjs";
import { timed } from "./timing.mjs";

export default async function cpuPerDecision(_, { entryPointName }) {
  const entryPoint = ENTRY_POINTS[entryPointName];
  // The first turn warms up.
  await decideOneByOne(entryPoint);
  const times = await decideOneByOne(entryPoint);
  // The very last also runs every call and asks the model, so it is given apart.
  const closingMs = times.pop();
  return {
    firstMs: mean(times.slice(0, DECISIONS_PER_END)),
    lastMs: mean(times.slice(-DECISIONS_PER_END)),
    closingMs,
  };
}

/** Gives the CPU time of each decision. */
async function decideOneByOne(entryPoint) {
  const chat = { store: memoryStore(), conversationId: "chat" };
  const question = askToRefund(APPROVALS);
  await entryPoint.ask(chat, question);
  const { pending } = await loadConversation(chat.store, chat.conversationId);
  assert.equal(pending.length, APPROVALS);

  const times = [];
  for (const call of pending) {
    const { cpuMs } = await timed(async () => {
      const isAnswered = await entryPoint.approve(chat, question, call);
      assert.equal(isAnswered, call === pending.at(-1));
    });
    times.push(cpuMs);
  }
  return times;
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
