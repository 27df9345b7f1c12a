// The model, tools, hooks and store of a scenario, each with its faults.
import { agentTool, createToolbox, steer, stopRun, toolContent } from "converse-tools";
import { isSummary } from "../long-runs/agent.js";
import { call, delay, document, image, never, tool } from "../support/helpers.js";
import { LIMIT } from "./ledger.js";
import { HOOK_CHANGES, SUMMARIES } from "./scenarios.js";

export const RETRY = { maxAttempts: 2, baseDelayMs: 0 };
const TOOLS = ["pay", "ask", "locate", "rare", "agent"];

export function scriptedModel({ replies, summaries, output }, ledger) {
  const queue = [...replies];
  const summaryQueue = [...summaries];
  function summarise() {
    const kind = summaryQueue.shift() ?? "whole";
    if (kind === "aborts") ledger.abort();
    return SUMMARIES[kind];
  }
  function respond(request) {
    const messages = JSON.stringify(request.messages).match(/(Steering|Blocked|late) \d+\./g) ?? [];
    expect(messages).toEqual([...new Set(messages)]);
    for (const text of messages) ledger.heard.add(text);
    if (messages.some((text) => text.startsWith("Blocked")))
      return { content: "No.", stopReason: "guardrail_intervened" };
    if (isSummary(request)) return summarise();
    const { toolConfig } = request;
    const names = toolConfig.tools.flatMap(({ toolSpec }) => toolSpec?.name ?? []);
    if (toolConfig.toolChoice) ledger.seen.add("a tool was forced");
    if (queue.length === 0) {
      if (names.includes("final_answer")) return [call("f", "final_answer", { total: 1 })];
      return output ? '{"total":1}' : "Done.";
    }
    const [planned, { aborts, ...fault }] = queue.shift();
    if (aborts) ledger.abort();
    const calls = planned.map(({ id, name, ...rest }) => {
      const input = { n: ledger.offered.size, task: "Help.", ...rest };
      const isWhole = input.act !== "cut" && Object.keys(fault).length === 0;
      ledger.offered.set(input.n, isWhole ? names : []);
      if (isWhole && name === "rare" && !names.includes(name)) ledger.seen.add("a hidden tool was called");
      return call(id, name, input.act === "cut" ? JSON.stringify(input).slice(0, -1) : input);
    });
    return { content: [{ text: "Hm." }, ...calls], ...fault };
  }
  return { respond, isSpent: () => queue.length === 0 };
}

export function faultyToolbox(ledger, modelId) {
  const work =
    (name, isInner) =>
    async (input, { signal, context }) => {
      const { n, act } = input;
      ledger.effects.push({ name, input, isInner, wasHidden: context.hidden.includes(name) });
      context.hasActed = true;
      if (act === "throw") throw new Error("failed");
      if (act === "abort") ledger.abort();
      if (act === "hang") await never();
      if (act === "slow") await delay(2);
      if (!signal.aborted && !isInner) ledger.finished.push(n);
      return act === "media" ? toolContent([{ text: `done ${n}.` }, document("d"), image()]) : `done ${n}.`;
    };
  function toolboxAt(depth) {
    const isInner = depth > 0;
    const inner = depth < 2 && { modelId, toolbox: toolboxAt(depth + 1), retry: RETRY, timeoutMs: 60_000 };
    const tools = [
      tool("pay", work("pay", isInner), { needsApproval: ({ amount }) => amount > LIMIT }),
      tool("ask", work("ask", isInner), { needsApproval: true }),
      { name: "locate", inputSchema: { type: "object" }, external: true },
      ...(isInner ? [] : [tool("rare", work("rare", isInner))]),
      ...(inner ? [agentTool({ name: "agent", ...inner })] : []),
    ];
    return createToolbox(tools, { timeoutMs: 15, concurrency: 2 });
  }
  return toolboxAt(0);
}

export function meddlingHooks({ hidesAtSteps }, { seen }) {
  return {
    plan(plan, { step, context }) {
      context.hidden = hidesAtSteps.includes(step) ? ["rare"] : [];
      return { ...plan, toolbox: plan.toolbox.only(TOOLS.filter((name) => !context.hidden.includes(name))) };
    },
    model(request, next, { context }) {
      context.hasActed = true;
      return next(request);
    },
    tool(call, next) {
      const change = call.name !== "locate" && HOOK_CHANGES[call.input?.change];
      if (!change) return next(call);
      seen.add("a hook changed a call");
      return next(change(call));
    },
  };
}

/** Leaves a message for the run that is about to append this entry. */
async function interrupt(store, { kind }, { leaseUntil }, ledger) {
  const number = ledger.messagesSent++;
  const promptId = `s${number}`;
  const text = `${kind === "steer" ? "Steering" : "Blocked"} ${number}.`;
  if (kind === "stop") {
    const wasAtWork = await stopRun(store, "c");
    ledger.wasStopped ||= wasAtWork;
  } else if (await steer(store, "c", text, { promptId })) {
    ledger.accepted.push(text);
    expect(await steer(store, "c", text, { promptId })).toBe(true);
    if (!leaseUntil) ledger.seen.add("a release lost to a message");
  }
}

export function faultyStore(store, { storeFaults, messages }, ledger) {
  const { seen } = ledger;
  let appends = 0;
  let operations = 0;
  function nextFault() {
    const number = operations++;
    return storeFaults.find(({ at }) => at === number);
  }
  function fail(feature) {
    seen.add(feature);
    throw new Error("The store is down.");
  }
  return {
    load: async (id, range) => (nextFault() ? fail("a load failed") : store.load(id, range)),
    async append(id, seq, entry) {
      const number = appends++;
      for (const message of messages)
        if (message.at === number) await interrupt(store, message, entry, ledger);
      const fault = nextFault();
      if (fault && !fault.lands) fail("a save failed");
      await store.append(id, seq, entry);
      if (fault) fail("a save landed and reported failure");
    },
  };
}
