import { createToolbox, loadTranscript, memoryStore, runConversation } from "converse-tools";
import { filesOf, invalid } from "../bedrock/refusals/chat.js";
import { isSummary, SUMMARY } from "../long-runs/agent.js";
import { endpoint, image, tool } from "../support/helpers.js";
import { metered } from "./stores.js";

export const ANSWER = `Noted. ${"And so on. ".repeat(90)}`.trim();
const REFUSED_BYTES = 30_001;
/** Bedrock refuses this question, which leaves enough dead weight in a short log to call for a snapshot. */
export const REFUSED = [{ text: "See this." }, image(REFUSED_BYTES)];

export const sizeOf = (value) => JSON.stringify(value).length;
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const mean = (numbers) => sum(numbers) / numbers.length;
export const idsOf = (exchanges) => exchanges.map(({ promptId }) => promptId);
export const snapshotsIn = async (store) => (await store.load("c")).filter(({ snapshot }) => snapshot);

/** The stored conversation "c", which is compacted every few turns. Its tool `pay` needs approval. */
export async function startChat(store = memoryStore(), settings = {}) {
  let script = [];
  const bedrock = await endpoint((request) => {
    if (filesOf(request).some(({ source }) => source.bytes.length === REFUSED_BYTES))
      return invalid("Could not process image");
    const reply = isSummary(request) ? SUMMARY : (script.shift() ?? ANSWER);
    return typeof reply === "function" ? reply(request) : reply;
  });
  const meter = metered(store);
  const look = tool("look", ({ text = "seen" }) => text);
  const pay = tool("pay", () => "paid", { needsApproval: true });
  const options = {
    ...bedrock.options,
    toolbox: createToolbox([look, pay]),
    compact: { atTokens: 4000 },
    store: meter,
    conversationId: "c",
    ...settings,
  };

  /** Gives what `work` resolves to as `result`, or else its `error`, and what it cost the store. */
  async function costOf(work) {
    meter.take();
    const outcome = await work(meter).then(
      (result) => ({ result }),
      (error) => ({ error }),
    );
    return { ...outcome, ...meter.take() };
  }

  /** One run, in which the model gives these replies and then `ANSWER`. */
  async function run(more, replies = []) {
    script = [...replies];
    const from = bedrock.requests.length;
    const outcome = await costOf(() => runConversation({ ...options, ...more }));
    return { ...outcome, requests: bedrock.requests.slice(from) };
  }

  const ask = (promptId, replies?, more?) =>
    run({ prompt: `About ${promptId}.`, promptId, ...more }, replies);

  /** Asks the questions `q<from>` up to but not including `q<to>`. */
  async function talk(from, to, moreFor = () => ({})) {
    const turns = [];
    for (let n = from; n < to; n++) turns.push(await ask(`q${n}`, [], moreFor(n)));
    expect(turns.flatMap(({ error }) => error ?? [])).toEqual([]);
    return turns;
  }

  const exchanges = async (page?) => (await loadTranscript(store, "c", page)).exchanges;
  return { bedrock, store, meter, look, pay, costOf, run, ask, talk, exchanges };
}

export async function storeWith(entries, store = memoryStore()) {
  for (const [seq, entry] of entries.entries()) await store.append("c", seq, entry);
  return store;
}

/** Plays a story once, and gives each caller a chat of its own that goes on from there. */
export function chatAfter(story, settings = {}) {
  let entries;
  return async () => {
    if (!entries) {
      const chat = await startChat(memoryStore(), settings);
      await story(chat);
      entries = await chat.store.load("c");
    }
    return { ...(await startChat(await storeWith(entries), settings)), logBytes: sizeOf(entries) };
  };
}

/** So many answered questions, as the releases that wrote this format version stored them. */
export function releasedLog(version, turns, answer = ANSWER) {
  const at = Date.now() - 3_600_000;
  const entries = Array.from({ length: turns }, (_, n) => {
    const [asked, said] = [[{ text: `About q${n}.` }], [{ text: answer }]];
    const messages = [
      { role: "user", content: asked },
      { role: "assistant", content: said },
    ];
    if (version === 1) return { stopReason: "end_turn", messages };
    return [
      { changes: [{ type: "question", content: asked, promptId: `q${n}`, at }], leaseUntil: at + 60_000 },
      { changes: [{ type: "reply", content: said, stopReason: "end_turn" }] },
    ];
  });
  return entries.flat().map((entry, seq) => ({
    version,
    writer: `w${seq}`,
    ...(version === 2 && { seq, ...(seq > 0 && { after: `w${seq - 1}` }) }),
    ...entry,
  }));
}
