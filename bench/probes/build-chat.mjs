import { appendFileSync } from "node:fs";
import { followConversation, memoryStore } from "#converse-tools";
import { checkedTurn } from "../old-chats/checked-turn.mjs";
import { ENTRY_POINTS } from "../old-chats/entry-points.mjs";
import { LogTally } from "../old-chats/log-tally.mjs";
import { answerInProcess } from "../old-chats/model-hook.mjs";
import { questionAt } from "../old-chats/questions.mjs";
import { AGES, CONVERSATION_ID, IMAGES } from "../old-chats/settings.mjs";

/** Holds one chat with real runs. For each age, it gives a tally of the log and a file of the entries that are new. */
export default async function buildChat(_, { folder }) {
  const store = memoryStore();
  const chat = {
    store,
    conversationId: CONVERSATION_ID,
    follower: followConversation(store, CONVERSATION_ID),
    middleware: [answerInProcess()],
  };
  const tally = new LogTally();
  const stages = [];
  let turn = 0;

  for (const age of AGES) {
    while (turn < age) {
      turn++;
      const imageEvery = turn > IMAGES.rareAfter ? IMAGES.rareEvery : IMAGES.every;
      await checkedTurn(ENTRY_POINTS.runConversation, chat, questionAt(turn, imageEvery));
    }
    const file = `${folder}/${age}.jsonl`;
    const firstSeq = tally.entries;
    for (const entry of await store.load(CONVERSATION_ID, { from: firstSeq })) {
      const text = JSON.stringify(entry);
      tally.add(entry, text);
      appendFileSync(file, `${text}\n`);
    }
    stages.push({ age, file, firstSeq, log: { ...tally } });
  }
  return stages;
}
