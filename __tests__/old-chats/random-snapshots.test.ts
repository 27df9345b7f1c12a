// Seeded. For a longer search: SNAPSHOT_RUNS=500 npx jest random-snapshots
import {
  agentTool,
  ConversationError,
  createToolbox,
  followConversation,
  loadConversation,
  loadTranscript,
  memoryStore,
  pageResults,
  runConversation,
  steer,
  stopRun,
} from "converse-tools";
import fc from "fast-check";
import { filesOf, invalid } from "../bedrock/refusals/chat.js";
import { setClock } from "../journal/chat.js";
import { isSummary } from "../long-runs/agent.js";
import {
  call,
  CLAUDE,
  document,
  endpoint,
  image,
  NEWEST_CLAUDE,
  NOVA,
  thought,
  tool,
} from "../support/helpers.js";
import { wholeOnly } from "./stores.js";

const seed = Number(process.env.SEED ?? 20270102);
const RUNS = Number(process.env.SNAPSHOT_RUNS ?? 2);
const { array, boolean, constantFrom, nat, record } = fc;
const often = (times, value) => Array(times).fill(value);

const REFUSED_BYTES = 30_001;
const steps = array(
  record({
    name: constantFrom(...often(6, "read"), "pay", "pay", "ask_user", "read_result", "agent"),
    size: constantFrom(100, 450, 450, 3000, 9000),
    of: nat(200),
  }),
  { maxLength: 7, size: "max" },
);
const scenarios = record({
  moves: array(
    record({
      kind: constantFrom(
        ...often(8, "ask"),
        ...often(4, "decide"),
        ...[
          "goOn",
          "goOn",
          "repeat",
          "decideLate",
          "reportLate",
          "edit",
          "editInPlace",
          "regenerate",
          "again",
        ],
      ),
      back: constantFrom(0, 0, 0, 1, 2, 5, 30),
      file: constantFrom(...often(6, undefined), "image", "document", "refused"),
      steps,
      ending: constantFrom(...often(14, "answer"), "filtered", "denied"),
      maxSteps: constantFrom(20, 20, 20, 3),
      crashAt: constantFrom(...often(12, undefined), "claim", "result", "reply"),
      message: constantFrom(...often(6, undefined), "steer", "steer", "stop"),
      messageAt: constantFrom("claim", "result", "reply"),
      summary: constantFrom(...often(9, "So far, so good."), " "),
      isApproved: boolean(),
      minutesLater: constantFrom(7, 7, 7, 70),
    }),
    { minLength: 25, maxLength: 40 },
  ),
  modelId: constantFrom(CLAUDE, NEWEST_CLAUDE, NOVA),
  repeatsIds: boolean(),
  forcesTool: constantFrom(false, false, true),
});

const FILES = { image: image(4000), document: document("Notes"), refused: image(REFUSED_BYTES) };

/** One conversation with a model of its own, which does the same on any store as long as its requests are the same. */
async function sideOn(store, { modelId, repeatsIds, forcesTool }) {
  const side = { move: undefined, planned: [], calls: [], ran: [] };
  const bedrock = await endpoint((request, index) => {
    if (filesOf(request).some(({ source }) => source.bytes.length === REFUSED_BYTES))
      return invalid("Could not process image");
    if (isSummary(request)) return side.move.summary;
    const step = side.planned.shift();
    const reasoning = modelId === NOVA ? [] : [thought(`Thought ${index}.`)];
    if (step) {
      const input =
        step.name === "read_result"
          ? { toolUseId: side.calls[step.of % side.calls.length] ?? "none" }
          : { ...step, task: "Help." };
      return [...reasoning, call(repeatsIds ? "call" : `call${index}`, step.name, input)];
    }
    if (side.move.ending === "denied") return { error: "AccessDeniedException" };
    if (side.move.ending === "filtered") return { content: "No.", stopReason: "content_filtered" };
    return [...reasoning, { text: `Answer ${index}. ${"More. ".repeat(60)}` }];
  });
  const run = ({ size }, { toolUseId }) => {
    side.ran.push(toolUseId);
    return `${toolUseId} ${"x".repeat(size)}`;
  };
  const tools = [
    tool("read", run),
    tool("pay", run, { needsApproval: true }),
    { name: "ask_user", inputSchema: { type: "object" }, external: true },
  ];
  const toolbox = createToolbox([
    ...tools,
    agentTool({ name: "agent", modelId, toolbox: createToolbox(tools) }),
  ]);

  async function play(move, options) {
    Object.assign(side, { move, planned: [...move.steps] });
    let isDead = false;
    let { message } = move;
    async function append(id, seq, entry) {
      if (entry.changes.some(({ type }) => type === move.messageAt)) {
        if (message === "stop") await stopRun(store, id);
        if (message === "steer") await steer(store, id, "Mind the date.", { promptId: `s${from}` });
        message = undefined;
      }
      isDead ||= entry.changes.some(({ type }) => type === move.crashAt);
      if (isDead) throw new ConversationError("invalid_request", "The process has died.");
      await store.append(id, seq, entry);
    }
    const from = bedrock.requests.length;
    const events = [];
    const outcome = await runConversation({
      ...bedrock.options,
      modelId,
      toolbox,
      ...(forcesTool && { toolConfig: { toolChoice: { tool: { name: "read" } } } }),
      middleware: [pageResults()],
      compact: { atTokens: 5000 },
      maxSteps: move.maxSteps,
      store: { load: store.load, append },
      conversationId: "c",
      onEvent(event) {
        if (event.type === "tool_call") side.calls.push(event.toolUseId);
        events.push(event.type);
      },
      ...options,
    }).catch(({ code, messages }) => ({ code, messages }));
    const requests = bedrock.requests.slice(from).map((request) => ({ ...request, headers: undefined }));
    return { requests, outcome, events, ran: side.ran };
  }
  return { play, calls: side.calls };
}

function optionsFor(move, index, { pending, prompts, overtaken }, asked, calls, before) {
  const earlier = (list) => list[Math.max(list.length - 1 - move.back, 0)];
  const target = earlier(prompts)?.promptId;
  const prompt = [{ text: `Question ${index}.` }, ...(move.file ? [FILES[move.file]] : [])];
  const decisionOn = ({ waitsFor }) =>
    waitsFor === "result" ? { result: "Yes." } : { approved: move.isApproved };
  if (move.kind === "again" && before) return before;
  if (move.kind === "goOn") return {};
  if (move.kind === "repeat" && target) return earlier(asked);
  if (move.kind === "decide" && pending[0])
    return { decisions: { [pending[0].toolUseId]: decisionOn(pending[0]) } };
  if (move.kind === "decideLate" && calls[0]) return { decisions: { [earlier(calls)]: decisionOn({}) } };
  const job = overtaken.at(-1);
  if (move.kind === "reportLate" && job) return { decisions: { [job.toolUseId]: { result: "Late." } } };
  if (move.kind === "regenerate" && target) return { regenerate: target };
  if (move.kind === "editInPlace" && target) return { prompt, promptId: target, replace: target };
  asked.push({ prompt, promptId: `q${index}`, ...(move.kind === "edit" && { replace: target }) });
  return asked.at(-1);
}

async function expectSameReading(store, reference, follower, { back }) {
  const whole = await loadTranscript(reference, "c");
  const { exchanges, state } = whole;
  const end = Math.max(exchanges.length - 1 - back, 0);
  const before = exchanges[end]?.promptId;
  expect(await loadTranscript(store, "c")).toEqual(whole);
  expect(await loadTranscript(store, "c", { last: 3 })).toEqual({ state, exchanges: exchanges.slice(-3) });
  expect(await loadTranscript(store, "c", { last: 2, before })).toEqual({
    state,
    exchanges: exchanges.slice(0, end).slice(-2),
  });
  const { pending } = await loadConversation(reference, "c");
  expect(await loadConversation(store, "c", { last: 0 })).toEqual({
    state,
    pending,
    messages: [],
    prompts: [],
  });
  await follower.refresh();
  for (const reader of [follower, followConversation(store, "c")]) {
    expect(await reader.exchange()).toEqual(exchanges.at(-1));
    expect(await reader.exchange(before)).toEqual(exchanges[end]);
    expect(reader.state).toBe(state);
  }
}

async function standingOf(store) {
  const { exchanges } = await loadTranscript(store, "c");
  const calls = exchanges.flatMap(({ replies }) => replies.flatMap((reply) => reply.calls));
  return {
    ...(await loadConversation(store, "c")),
    overtaken: calls.filter(({ result }) => result?.mayComeLate),
  };
}

async function timelessTranscriptOf(store) {
  const timeless = (timed) => ({ ...timed, at: 0 });
  const { exchanges } = await loadTranscript(store, "c");
  return exchanges.map((exchange) => ({ ...timeless(exchange), steering: exchange.steering.map(timeless) }));
}

test(
  "any mix of moves gives the same requests, results and transcripts with snapshots as without",
  async () => {
    let snapshots = 0;

    const property = fc.asyncProperty(scenarios, async (scenario) => {
      const [store, reference] = [memoryStore(), wholeOnly(memoryStore())];
      const [side, referenceSide] = [await sideOn(store, scenario), await sideOn(reference, scenario)];
      const follower = followConversation(store, "c");
      const asked = [];
      let options;
      for (const [index, move] of scenario.moves.entries()) {
        setClock(Date.now() + move.minutesLater * 60_000);
        options = optionsFor(move, index, await standingOf(reference), asked, side.calls, options);
        const expected = await referenceSide.play(move, options);
        expect({ index, ...(await side.play(move, options)) }).toEqual({ index, ...expected });
        expect(expected.requests.flatMap(({ refusal }) => refusal ?? [])).toEqual([]);
        await expectSameReading(store, wholeOnly(store), follower, move);
      }
      expect(await timelessTranscriptOf(store)).toEqual(await timelessTranscriptOf(reference));
      snapshots += (await store.load("c")).filter(({ snapshot }) => snapshot?.base).length;
    });
    await fc.assert(property, { seed, numRuns: RUNS, endOnFailure: true, includeErrorInReport: true });
    expect(snapshots).toBeGreaterThan(RUNS);
  },
  60_000 + RUNS * 20_000,
);
