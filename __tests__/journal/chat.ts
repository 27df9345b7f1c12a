import { createToolbox, loadConversation, memoryStore, runConversation } from "converse-tools";
import { afterTest, blocksIn, gate, play, tool } from "../support/helpers.js";

export const LEASE_MS = 60_000;
export const APPROVED = { approved: true };
export const throttled = () => ({ error: "ThrottlingException" });
export const textsIn = (messages) => blocksIn(messages).flatMap(({ text }) => text ?? []);

/** One stored conversation with three tools: `look`, `refund`, and `pay`, which needs approval. */
export function storedChat(store = memoryStore()) {
  const look = tool("look", () => "seen");
  const refund = tool("refund", () => "refunded");
  const pay = tool("pay", () => "paid", { needsApproval: true });
  const options = { store, conversationId: "c", toolbox: createToolbox([look, refund, pay]) };
  return {
    store,
    look,
    refund,
    pay,
    options,
    /** A run against this script. It has no prompt unless one is given. */
    run: (script, more = {}, form = runConversation) =>
      play(form, script, { ...options, prompt: undefined, ...more }),
    load: () => loadConversation(store, "c"),
    entries: () => store.load("c"),
  };
}

/** A conversation whose log already has these entries. */
export async function chatOf(entries) {
  const chat = storedChat();
  for (const [seq, entry] of entries.entries()) await chat.store.append("c", seq, entry);
  return chat;
}

/** The store, with `around(write, entry, seq)` in charge of each append. */
export const aroundAppend = (store, around) => ({
  load: (id) => store.load(id),
  append: (id, seq, entry) => around(() => store.append(id, seq, entry), entry, seq),
});

/** A reply or a tool that says when it is reached, and gives `value` once it is released. */
export function held(value) {
  const reached = gate();
  const released = gate();
  afterTest(released.open);
  async function wait() {
    reached.open();
    await released.opened;
    return value;
  }
  return { wait, reached: reached.opened, release: released.open };
}

/** Moves the clock and fires no timer, which is what a frozen process sees when it wakes. */
export function setClock(time) {
  const offset = time - (performance.timeOrigin + performance.now());
  const clock = jest.spyOn(Date, "now");
  clock.mockImplementation(() => Math.round(performance.timeOrigin + performance.now() + offset));
  afterTest(() => clock.mockRestore());
}

export const outlastLease = () => setClock(Date.now() + LEASE_MS + 100);
