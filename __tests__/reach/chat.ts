import {
  agentTool,
  createToolbox,
  loadConversation,
  loadTranscript,
  memoryStore,
  runConversation,
  steer,
  stopRun,
} from "converse-tools";
import { textsIn } from "../journal/chat.js";
import { call, CLAUDE, play, resultsIn, said, tool } from "../support/helpers.js";

export const BLOCKED = { content: "Not here.", stopReason: "guardrail_intervened" };
export const ASYNC_GUARDRAIL = {
  guardrailIdentifier: "g",
  guardrailVersion: "1",
  streamProcessingMode: "async",
};
/** A stream gives "So far", and then nothing more. */
export const STALLS = {
  content: "So far, and the rest.",
  chunkSize: 6,
  midway: { afterEvents: 2, stallMs: Infinity },
};

export const textsOf = ({ messages }) => textsIn(messages);
export const timesIn = ({ messages }, text) => JSON.stringify(messages).split(text).length - 1;
export const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
export const toldOf = ({ messages }, id) =>
  said(resultsIn(messages).find(({ toolUseId }) => toolUseId === id));
export const changesOf = (entry) => entry.changes.map(({ type }) => type);
export const approving = (...calls) =>
  Object.fromEntries(calls.map(({ toolUseId }) => [toolUseId, { approved: true }]));

/** A reply, or a tool's result, that comes once each of `acts` has been done. */
export const after = (acts, reply) => async () => {
  for (const act of [acts].flat()) await act();
  return reply;
};

/** One stored conversation. `pay` needs approval, `deploy` is external, and calls run one at a time. */
export function reachableChat(
  form = runConversation,
  { store = memoryStore(), tools = [], concurrency = 1 } = {},
) {
  const look = tool("look", () => "seen");
  const email = tool("email", () => "sent");
  const pay = tool("pay", () => "paid", { needsApproval: true });
  const deploy = { name: "deploy", inputSchema: { type: "object" }, external: true };
  const toolbox = createToolbox([look, email, pay, deploy, ...tools], { concurrency });
  const options = { store, conversationId: "c", toolbox };
  return {
    store,
    look,
    email,
    pay,
    options,
    run: (script, more = {}) => play(form, script, { ...options, prompt: undefined, ...more }),
    stop: (more?) => stopRun(store, "c", more),
    steer: (text, promptId = text) => steer(store, "c", text, { promptId }),
    load: () => loadConversation(store, "c"),
    exchanges: async (page?) => (await loadTranscript(store, "c", page)).exchanges,
    entries: () => store.load("c"),
  };
}

/** A store in which `act` is done once, just before the first append that `isMoment`. */
export function interrupted(isMoment, act, store = memoryStore()) {
  let isDone = false;
  async function append(id, seq, entry) {
    if (!isDone && isMoment(entry)) {
      isDone = true;
      await act();
    }
    return store.append(id, seq, entry);
  }
  return { load: store.load, append };
}

export const isRelease = ({ leaseUntil, isAside }) => leaseUntil === undefined && !isAside;

/** Its `system` is its name, by which `byAgent` knows its requests. */
export const agent = (name, tools, more = {}) =>
  agentTool({
    name,
    description: `The ${name} agent.`,
    modelId: CLAUDE,
    system: name,
    toolbox: createToolbox(tools, { concurrency: 1 }),
    ...more,
  });
export const delegate = (id, name, task = "Do it.") => call(id, name, { task });
export const agentOf = ({ system }) => system?.[0].text ?? "parent";

/** A script with a list of replies for each sub-agent, and one for the `parent`. */
export const byAgent = (scripts) => (request) => {
  const reply = scripts[agentOf(request)].shift();
  return typeof reply === "function" ? reply(request) : reply;
};

/** Has later runs start from a snapshot whose base holds all that came before the newest steps. */
export async function compactAway(chat, ending, more = {}) {
  let pages = 0;
  const script = async (request) => {
    if (textsOf(request).at(-1).startsWith("[Write a summary")) return "Summary.";
    if (++pages <= 8) return [{ text: "Figures. ".repeat(400) }, call(`page${pages}`, "look")];
    return typeof ending === "function" ? ending(request) : ending;
  };
  const played = await chat.run(script, {
    prompt: "Audit.",
    promptId: "audit",
    compact: { atTokens: 4000 },
    ...more,
  });
  expect((await chat.entries()).at(-1).snapshot.base).toBeDefined();
  return played;
}
