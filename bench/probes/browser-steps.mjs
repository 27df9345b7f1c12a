import { memoryStore } from "#converse-tools";
import { checkedTurn } from "../old-chats/checked-turn.mjs";
import { ENTRY_POINTS } from "../old-chats/entry-points.mjs";
import { askToLookUp } from "../old-chats/questions.mjs";
import { STEP_COUNTS } from "../old-chats/settings.mjs";
import { repeat, timed } from "./timing.mjs";

/** Posts of any length warm up for the same number of steps, and are timed for that number. */
export default async function cpuPerBrowserStep(_, { steps }) {
  function post() {
    const chat = { store: memoryStore(), conversationId: "chat" };
    return checkedTurn(ENTRY_POINTS.chatResponse, chat, askToLookUp(steps));
  }

  const posts = STEP_COUNTS.many / steps;
  await repeat(posts, post);
  const { cpuMs } = await timed(() => repeat(posts, post));
  // The answer is a step too.
  return { stepMs: cpuMs / (posts * (steps + 1)) };
}
