import { createToolbox, runConversation } from "converse-tools";
import { blocksIn, call, endpoint, tool } from "../support/helpers.js";

export const TASK = "Audit every page of the ledger.";
export const SUMMARY = "Goal: the audit. Details: the code is 4711.";
export const AT = 8000;
/** Over the least that any model caches. */
export const LONG_SYSTEM = "Be exact and be brief. ".repeat(800);

export const lastText = ({ messages }) => blocksIn(messages).findLast(({ text }) => text)?.text ?? "";
export const isSummary = (request) => lastText(request).startsWith("[Write a summary");
export const shown = ({ messages }) => JSON.stringify(messages);
export const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
export const inputOf = ({ usage }) =>
  usage.inputTokens + (usage.cacheReadInputTokens ?? 0) + (usage.cacheWriteInputTokens ?? 0);

/** It is too short to be cleared, so only a summary makes room. */
export const page = (n) => `Page ${n}: ${"figures ".repeat(55)}`;

/** Where a request has cache points. */
export function pointsIn({ toolConfig, system, messages }) {
  const places = { tools: toolConfig?.tools, system, messages: blocksIn(messages) };
  return Object.keys(places).filter((place) => places[place]?.some(({ cachePoint }) => cachePoint));
}

/**
 * A model that reads `steps` pages in a run and then answers. `summarise` answers each request for a summary, and
 * `reply` may take the place of any other answer.
 */
export async function startAgent({
  summarise = () => SUMMARY,
  reply = () => undefined,
  read = tool("read", ({ n }) => page(n)),
  tools = [],
  ...endpointOptions
} = {}) {
  let pages = 0;
  let lastPage = 0;
  let summaries = 0;
  function step() {
    if (pages >= lastPage) return [{ text: "Done." }];
    return [call(`c${++pages}`, "read", { n: pages })];
  }
  const bedrock = await endpoint(
    (request) =>
      isSummary(request) ? summarise(request, ++summaries) : (reply(request, { pages, step }) ?? step()),
    { cache: true, bytesPerToken: 3, ...endpointOptions },
  );
  const toolbox = createToolbox([read, ...tools]);
  const options = { ...bedrock.options, toolbox, prompt: TASK, maxSteps: 1000 };
  const willRead = (steps) => (lastPage = pages + steps);

  async function run(steps, more = {}, form = runConversation) {
    willRead(steps);
    const events = [];
    const from = bedrock.requests.length;
    const result = await form({ ...options, onEvent: (event) => events.push(event), ...more });
    const requests = bedrock.requests.slice(from);
    const eventsOf = (type) => events.filter((event) => event.type === type);
    return {
      result,
      requests,
      eventsOf,
      compactions: eventsOf("compaction"),
      summaries: requests.filter(isSummary),
      asks: requests.filter((request) => !isSummary(request)),
      refusals: requests.flatMap(({ refusal }) => refusal ?? []),
    };
  }
  return { bedrock, read, options, willRead, run };
}

/** One run of a new agent that is long enough to be compacted once. */
export async function compactedRun(options = {}, agentOptions = {}, form = runConversation) {
  const agent = await startAgent(agentOptions);
  return { ...agent, ...(await agent.run(55, { compact: { atTokens: AT }, ...options }, form)) };
}
