// Seeded, and judged by effects. For a longer search: CHAOS_RUNS=10000 npx jest random-faults
import { createToolbox, loadConversation, memoryStore, runConversation, toolContent } from "converse-tools";
import fc from "fast-check";
import { isSummary } from "./long-runs/agent.js";
import {
  call,
  CLAUDE,
  delay,
  document,
  endpoint,
  image,
  never,
  NEWEST_CLAUDE,
  NOVA,
  resultsIn,
  said,
  streamed,
  tool,
} from "./support/helpers.js";

const seed = Number(process.env.SEED ?? 20261231);
const CHAOS_RUNS = Number(process.env.CHAOS_RUNS ?? 100);
const { array, boolean, constant, constantFrom, nat, oneof, record, tuple } = fc;

const LIMIT = 5000;
const OUTPUT = { type: "object", properties: { total: { type: "number" } }, required: ["total"] };
const TOOLS = ["pay", "ask", "locate", "rare"];
const HOOK_CHANGES = {
  raise: (call) => ({ ...call, input: { ...call.input, amount: 90_000 } }),
  annotate: (call) => ({ ...call, input: { ...call.input, note: "from a hook" } }),
  toGated: (call) => ({ ...call, name: "ask" }),
  toRare: (call) => ({ ...call, name: "rare" }),
};
const SUMMARIES = {
  whole: "So far, so good.",
  empty: " ",
  cut: { content: "So far", stopReason: "max_tokens" },
  calls: [call("a", "pay", { n: -1, amount: 1 })],
  throttled: { error: "ThrottlingException" },
  broken: { content: "So far, so good.", midway: { afterEvents: 1, cut: "reset" } },
  aborts: "So far, so good.",
};
const FEATURES = [
  "a summary was used",
  "a summary failed",
  "a short form was passed on",
  "a tool ran",
  "an approved call ran",
  "a call was refused",
  "edited input ran",
  "an external result was taken",
  "a hook changed a call",
  "a changed call ran",
  "a hidden tool was called",
  "an output was given",
  "a tool was forced",
  "a load failed",
  "a save failed",
  "a save landed and reported failure",
  "error: aborted",
  "error: conflict",
  ...["prompt", "noPrompt", "sameAgain", "decideAll", "decideOne", "regenerate", "replace"].map(
    (move) => `move: ${move}`,
  ),
];

const mostly = (usual, weight, ...rare) => oneof({ weight, arbitrary: constant(usual) }, ...rare);
const plannedCall = record({
  id: constantFrom("a", "b", "c"),
  name: constantFrom("pay", "pay", "pay", "ask", "locate", "rare", "no.such"),
  amount: mostly(900, 3, constant(6000)),
  act: mostly("ok", 1, constantFrom("slow", "throw", "hang", "media", "abort", "cut")),
  change: mostly("none", 2, constantFrom(...Object.keys(HOOK_CHANGES))),
  verdict: constantFrom("approve", "approve", "edit", "refuse"),
});
const modelFault = mostly(
  {},
  8,
  record({ error: constantFrom("ThrottlingException", "InternalServerException", "AccessDeniedException") }),
  record({ stopReason: constantFrom("max_tokens", "malformed_tool_use", "guardrail_intervened") }),
  tuple(nat(3), constantFrom({ cut: "end" }, { cut: "reset" }, { error: "ModelStreamErrorException" })).map(
    ([afterEvents, how]) => ({ midway: { afterEvents, ...how } }),
  ),
  constant({ aborts: true }),
);
const plannedMove = record({
  kind: constantFrom("prompt", "noPrompt", "sameAgain", "decideAll", "decideOne", "regenerate", "replace"),
  rival: mostly("none", 3, constantFrom("twin", "prompt")),
  goesBackToFirst: boolean(),
});
const scenarios = record({
  replies: array(tuple(array(plannedCall, { maxLength: 4 }), modelFault), { minLength: 1, maxLength: 6 }),
  moves: array(plannedMove, { maxLength: 5 }),
  /** By the number of the store's operation, so that each fault is brief. */
  storeFaults: array(record({ at: nat(15), lands: boolean() }), { maxLength: 2 }),
  hasStore: mostly(true, 2, constant(false)),
  streams: boolean(),
  modelId: constantFrom(CLAUDE, NEWEST_CLAUDE, NOVA),
  output: mostly(undefined, 2, constant(OUTPUT)),
  toolChoice: mostly(undefined, 2, constantFrom({ any: {} }, { tool: { name: "pay" } })),
  hidesAtSteps: fc.subarray([0, 1, 2, 3]),
  compact: mostly(undefined, 1, record({ atTokens: constantFrom(200, 400, 2000) })),
  summaries: array(mostly("whole", 1, constantFrom(...Object.keys(SUMMARIES))), { maxLength: 4 }),
  passesShortForm: boolean(),
});

/** What was allowed and what happened, kept apart from the library. A call is known by the `n` in its input. */
function newLedger(seen) {
  return {
    seen,
    /** By `n`: the tools that the call's step offered. A call of a cut or failed reply has none. */
    offered: new Map(),
    approvals: [],
    effects: [],
    finished: [],
    abort: () => {},
  };
}

function scriptedModel({ replies, summaries, output }, ledger) {
  const queue = [...replies];
  const summaryQueue = [...summaries];
  function summarise() {
    const kind = summaryQueue.shift() ?? "whole";
    if (kind === "aborts") ledger.abort();
    return SUMMARIES[kind];
  }
  function respond(request) {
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
      const input = { n: ledger.offered.size, ...rest };
      const isWhole = input.act !== "cut" && Object.keys(fault).length === 0;
      ledger.offered.set(input.n, isWhole ? names : []);
      if (isWhole && name === "rare" && !names.includes(name)) ledger.seen.add("a hidden tool was called");
      return call(id, name, input.act === "cut" ? JSON.stringify(input).slice(0, -1) : input);
    });
    return { content: [{ text: "Hm." }, ...calls], ...fault };
  }
  return { respond, isSpent: () => queue.length === 0 };
}

function faultyToolbox(ledger) {
  const work =
    (name) =>
    async (input, { signal, context }) => {
      const { n, act } = input;
      ledger.effects.push({ name, input, wasHidden: context.hidden.includes(name) });
      context.hasActed = true;
      if (act === "throw") throw new Error("failed");
      if (act === "abort") ledger.abort();
      if (act === "hang") await never();
      if (act === "slow") await delay(2);
      if (!signal.aborted) ledger.finished.push(n);
      return act === "media" ? toolContent([{ text: `done ${n}.` }, document("d"), image()]) : `done ${n}.`;
    };
  const tools = [
    tool("pay", work("pay"), { needsApproval: ({ amount }) => amount > LIMIT }),
    tool("ask", work("ask"), { needsApproval: true }),
    tool("rare", work("rare")),
    { name: "locate", inputSchema: { type: "object" }, external: true },
  ];
  return createToolbox(tools, { timeoutMs: 15, concurrency: 2 });
}

function meddlingHooks({ hidesAtSteps }, { seen }) {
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

function faultyStore(store, { storeFaults }, { seen }) {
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
    load: async (id) => (nextFault() ? fail("a load failed") : store.load(id)),
    async append(id, seq, entry) {
      const fault = nextFault();
      if (fault && !fault.lands) fail("a save failed");
      await store.append(id, seq, entry);
      if (fault) fail("a save landed and reported failure");
    },
  };
}

function decisionsFor(pending, ledger) {
  function decide({ name, input, waitsFor }) {
    if (input.verdict === "refuse") {
      ledger.seen.add("a call was refused");
      return { approved: false };
    }
    if (waitsFor === "result") return { result: `supplied ${input.n}.` };
    const approved = input.verdict === "edit" ? { ...input, amount: 7000 } : input;
    ledger.approvals.push({ name, input: approved });
    return input.verdict === "edit" ? { approved: true, input: approved } : { approved: true };
  }
  return Object.fromEntries(pending.map((call) => [call.toolUseId, decide(call)]));
}

function expectAllowedEffects({ effects, offered, approvals, seen }) {
  const numbers = effects.map(({ input }) => input.n);
  expect(numbers).toEqual([...new Set(numbers)]);
  for (const { name, input, wasHidden } of effects) {
    expect(wasHidden).toBe(false);
    // A resumed turn has a plan of its own, so a hook may rename a call to a tool that only this plan has.
    if (name === "rare" && input.change === "toRare") expect(offered.get(input.n)).not.toEqual([]);
    else expect(offered.get(input.n)).toContain(name);
    seen.add("a tool ran");
    if (input.note) seen.add("a changed call ran");
    if (name === "ask" || (name === "pay" && input.amount > LIMIT)) {
      expect(approvals).toContainEqual({ name, input });
      seen.add(input.verdict === "edit" ? "edited input ran" : "an approved call ran");
    }
  }
}

function expectFinishedResults(messages, { finished, seen }) {
  const text = resultsIn(messages).map(said).join();
  for (const n of finished) expect(text).toContain(`done ${n}.`);
  if (text.includes("supplied")) seen.add("an external result was taken");
}

/** A caller of the library, who knows of the chat only what its last run and `loadConversation` tell. */
class Caller {
  chat = { state: "empty", messages: [], pending: [], prompts: [] };
  #questions = 0;
  #failedOptions;

  constructor(scenario, ledger, bedrock) {
    const { hasStore, streams, modelId, output, toolChoice, compact, passesShortForm } = scenario;
    this.passesShortForm = passesShortForm;
    this.ledger = ledger;
    this.run = streams ? streamed : runConversation;
    this.store = hasStore ? memoryStore() : undefined;
    this.options = {
      ...bedrock.options,
      modelId,
      output,
      compact,
      onEvent({ summary, code }) {
        if (summary) ledger.seen.add("a summary was used");
        if (code === "compaction_failed") ledger.seen.add("a summary failed");
      },
      toolConfig: { toolChoice },
      toolbox: faultyToolbox(ledger),
      middleware: [meddlingHooks(scenario, ledger)],
      retry: { maxAttempts: 2, baseDelayMs: 0 },
      ...(hasStore && { store: faultyStore(this.store, scenario, ledger), conversationId: "c" }),
    };
  }

  /** Makes the move if the chat's state allows it, and otherwise the plainest one that does. */
  async move({ kind, rival = "none", goesBackToFirst = false }) {
    const possible = [kind, "decideAll", "prompt"].find((each) => this.#allows(each));
    this.ledger.seen.add(`move: ${possible}`);
    const options = this.#optionsFor(possible, goesBackToFirst);
    const rivals = this.store ? { none: [], twin: [options], prompt: [this.#question()] }[rival] : [];
    const controller = new AbortController();
    this.ledger.abort = () => controller.abort();

    const outcomes = await Promise.all([options, ...rivals].map((each) => this.#converse(each, controller)));
    for (const { code, message } of outcomes.filter((outcome) => outcome instanceof Error)) {
      this.ledger.seen.add(`error: ${code}`);
      // A rival that got there first may have answered the question, or closed the calls.
      const wrongCodes =
        rivals.length > 0 ? /^(internal|undefined)/ : /^(internal|undefined|conflict|invalid_request)/;
      expect(`${code}: ${message}`).not.toMatch(wrongCodes);
    }
    const [outcome] = outcomes;
    if (outcome.output) this.ledger.seen.add("an output was given");
    this.#failedOptions = outcome.code && rivals.length === 0 ? options : undefined;
    await this.#catchUp(outcome);
    return outcome;
  }

  #allows(kind) {
    const { state, pending, prompts } = this.chat;
    return {
      prompt: true,
      noPrompt: state === "unfinished" || state === "paused",
      sameAgain: this.store && this.#failedOptions,
      decideAll: pending.length > 0,
      decideOne: pending.length > 1,
      regenerate: prompts.length > 0,
      replace: prompts.length > 0,
    }[kind];
  }

  #optionsFor(kind, goesBackToFirst) {
    const { pending, prompts } = this.chat;
    if (kind === "prompt") return this.#question();
    if (kind === "noPrompt") return {};
    if (kind === "sameAgain") return this.#failedOptions;
    if (kind === "decideAll") return { decisions: decisionsFor(pending, this.ledger) };
    if (kind === "decideOne") return { decisions: decisionsFor(pending.slice(-1), this.ledger) };

    const target = prompts.at(goesBackToFirst ? 0 : -1);
    // Only a new answer to the newest question keeps every result.
    if (kind === "replace" || target !== prompts.at(-1)) this.ledger.finished.length = 0;
    return { [kind]: target.promptId, ...(kind === "replace" && this.#question()) };
  }

  #question() {
    const number = ++this.#questions;
    const hasId = this.store && number % 2 === 0;
    return { prompt: `Question ${number}?`, ...(hasId && { promptId: `q${number}` }) };
  }

  async #converse(options, { signal }) {
    const context = { hasActed: false };
    const history = this.store ? {} : { messages: this.chat.messages };
    const outcome = await this.run({ ...this.options, ...history, ...options, context, signal }).catch(
      (error) => error,
    );
    if (outcome.code === "conflict") expect(context.hasActed).toBe(false);
    return outcome;
  }

  async #catchUp({ messages, compacted, pending = [] }) {
    if (this.store) {
      this.chat = await loadConversation(this.store, "c");
    } else {
      if (compacted && this.passesShortForm) {
        this.ledger.seen.add("a short form was passed on");
        this.ledger.finished.length = 0;
        messages = compacted;
      }
      const state = messages.at(-1)?.role === "user" ? "unfinished" : "answered";
      this.chat = { state: pending.length > 0 ? "paused" : state, messages, pending, prompts: [] };
    }
  }
}

async function playScenario(scenario, bedrock, model, ledger) {
  const caller = new Caller(scenario, ledger, bedrock);
  const moves = [{ kind: "prompt" }, ...scenario.moves, { kind: "decideAll" }];
  let outcome;
  for (let count = 0; count < moves.length || !model.isSpent() || outcome.status !== "done"; count++) {
    expect(count).toBeLessThan(moves.length + 16);
    outcome = await caller.move(moves[count] ?? { kind: "decideAll" });
    expect(bedrock.refusals()).toEqual([]);
    expect(caller.chat.state).not.toBe("running");
    expectAllowedEffects(ledger);
    // The results of a turn enter the history together, once none of its calls is open.
    if (caller.chat.state !== "paused") expectFinishedResults(caller.chat.messages, ledger);
  }

  const questions = JSON.stringify(caller.chat.messages).match(/"Question \d+\?"/g) ?? [];
  expect(questions).toEqual([...new Set(questions)]);
  // Once there is a short form, one of the two may start from it.
  const tailOf = ({ messages }) => JSON.stringify(outcome.compacted ? messages.at(-1) : messages);
  expect(tailOf(caller.chat)).toBe(tailOf(outcome));
}

test(
  "under random faults, each effect happens at most once and only as allowed, no result is lost, and the chat goes on",
  async () => {
    const seen = new Set();
    let model;
    const bedrock = await endpoint((request) => model.respond(request));
    const property = fc.asyncProperty(scenarios, (scenario) => {
      const ledger = newLedger(seen);
      model = scriptedModel(scenario, ledger);
      bedrock.requests.length = 0;
      return playScenario(scenario, bedrock, model, ledger);
    });
    await fc.assert(property, { seed, numRuns: CHAOS_RUNS, includeErrorInReport: true });
    expect(FEATURES.filter((feature) => !seen.has(feature))).toEqual([]);
  },
  60_000 + CHAOS_RUNS * 300,
);
