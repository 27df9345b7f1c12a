import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { checkedTurn } from "../old-chats/checked-turn.mjs";
import { openDatabase } from "../old-chats/databases/index.mjs";
import { ENTRY_POINTS } from "../old-chats/entry-points.mjs";
import { isSnapshot, LogTally } from "../old-chats/log-tally.mjs";
import { questionAt } from "../old-chats/questions.mjs";
import { CONVERSATION_ID, MIN_MEASURED_TURNS, WARM_UP_TURNS } from "../old-chats/settings.mjs";
import { timed } from "./timing.mjs";

const MAX_TURNS_TO_A_SNAPSHOT = 500;

/** What a turn of the chat costs, as the mean over the turns from one snapshot to a later one. */
export default async function costOfTurns(_, { server, stage, entryPointName }) {
  const entryPoint = ENTRY_POINTS[entryPointName];
  const { store, traffic, cutBack } = await openDatabase(server);
  await cutBack(CONVERSATION_ID, stage.log.entries);
  await warmUp(entryPoint, store);

  const chat = new WatchedChat(entryPoint, store, stage.age);
  await chat.goOnToSnapshot();
  const before = { turn: chat.turn, entries: chat.entries, traffic: { ...traffic } };
  const { cpuMs } = await timed(async () => {
    while (chat.turn - before.turn < MIN_MEASURED_TURNS) await chat.goOnToSnapshot();
  });

  const turns = chat.turn - before.turn;
  const perTurn = { cpuMs: cpuMs / turns };
  for (const [name, total] of Object.entries(traffic)) perTurn[name] = (total - before.traffic[name]) / turns;
  const written = new LogTally();
  for (const entry of await store.load(CONVERSATION_ID, { from: before.entries })) written.add(entry);
  return { turns, perTurn: { ...perTurn, bytesWritten: written.bytes / turns }, written };
}

async function warmUp(entryPoint, store) {
  const chat = { store, conversationId: randomUUID() };
  for (let turn = 1; turn <= WARM_UP_TURNS; turn++) await checkedTurn(entryPoint, chat, questionAt(turn));
}

/** The old chat, on a store that notes what is appended. */
class WatchedChat {
  entries;
  #snapshots = 0;
  #entryPoint;
  #chat;

  constructor(entryPoint, store, age) {
    const append = async (id, seq, entry) => {
      await store.append(id, seq, entry);
      this.entries = seq + 1;
      if (isSnapshot(entry)) this.#snapshots++;
    };
    this.turn = age;
    this.#entryPoint = entryPoint;
    this.#chat = { store: { ...store, append }, conversationId: CONVERSATION_ID };
  }

  async goOnToSnapshot() {
    const snapshotsBefore = this.#snapshots;
    const giveUpAt = this.turn + MAX_TURNS_TO_A_SNAPSHOT;
    while (this.#snapshots === snapshotsBefore) {
      assert.ok(this.turn < giveUpAt, `No snapshot was written in ${MAX_TURNS_TO_A_SNAPSHOT} turns.`);
      await checkedTurn(this.#entryPoint, this.#chat, questionAt(++this.turn));
    }
  }
}
