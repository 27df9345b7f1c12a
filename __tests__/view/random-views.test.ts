// Seeded. For a longer search: VIEW_RUNS=5000 npx jest random-views
import { createToolbox, memoryStore, runConversation, toolContent, trimHistory } from "converse-tools";
import fc from "fast-check";
import { invalid, TOO_LONG, UNHEARD_OF, filesOf } from "../bedrock/refusals/chat.js";
import {
  call,
  callsIn,
  CLAUDE,
  endpoint,
  image,
  LLAMA,
  NEWEST_CLAUDE,
  NOVA,
  thought,
} from "../support/helpers.js";

const seed = Number(process.env.SEED ?? 20270102);
const VIEW_RUNS = Number(process.env.VIEW_RUNS ?? 30);
const { array, boolean, constant, constantFrom, integer, nat, oneof, record } = fc;

const BAD_IMAGE = 4;
/** Each call has a tool of its own, so that even a count by name shows which one it was. */
const NAMES = Array.from({ length: 48 }, (_, n) => `job${n}x`);
const TOOL_TOKENS = 1900;

const size = constantFrom(1, 1, 300, 3000, 20_000);
const plannedCall = record({ input: size, result: size, image: constantFrom(0, 0, 0, 3, BAD_IMAGE) });
const scenarios = record({
  moves: array(
    record({
      kind: constantFrom("ask", "ask", "ask", "regenerate", "replace"),
      target: nat(5),
      words: constantFrom(0, 0, 200, 900),
      steps: array(array(plannedCall, { minLength: 1, maxLength: 2 }), { maxLength: 4 }),
    }),
    { minLength: 1, maxLength: 6, size: "max" },
  ),
  modelId: constantFrom(CLAUDE, NEWEST_CLAUDE, NOVA, LLAMA),
  hasStore: boolean(),
  maxTokens: oneof(constant(undefined), integer({ min: 5000, max: 15_000 })),
  contextBytes: oneof(constant(Infinity), integer({ min: 9000, max: 50_000 })),
  compact: oneof(constantFrom(false, true), record({ atTokens: integer({ min: 5000, max: 15_000 }) })),
  summary: constantFrom("So far, so good.", "So far, so good.", " "),
  oddRefusals: array(nat(20), { maxLength: 2 }),
});

const blocksOf = ({ messages }) =>
  messages.flatMap(({ role, content }) =>
    content.filter((block) => !block.cachePoint).map((block) => JSON.stringify([role, block])),
  );
const roughTokens = (request) =>
  blocksOf(request).reduce((sum, block) => sum + 30 + block.length / 3, 1600 * filesOf(request).length);

/** A model that plays the planned steps, refuses what the scenario says, and checks each request that it takes. */
class Judge {
  steps = [];
  /** Those that stand, oldest first. */
  questions = [];
  ran = [];
  /** Something has happened since the last request that may change its beginning. */
  mayChange = true;
  /** Of what has joined the history since the last request, erring on the high side. */
  newTokens = 0;
  #previous;
  #trimmed;
  #called = 0;
  #requests = 0;

  constructor(
    readonly scenario,
    readonly seen,
  ) {}

  respond(request) {
    const refusal = this.#refusalOf(request);
    if (refusal) {
      this.seen.add(refusal);
      this.mayChange = true;
      return invalid(refusal);
    }
    if (request.messages.at(-1).content.some(({ text }) => text?.startsWith("[Write a summary")))
      return this.scenario.summary;
    this.#check(request);
    const reasoning = this.scenario.modelId === NEWEST_CLAUDE ? [thought("Hm.", `s${this.#requests}`)] : [];
    const calls = (this.steps.shift() ?? []).map(({ input, ...rest }) => {
      const n = this.#called++;
      return call(`c${n}`, NAMES[n], { text: "i".repeat(input), ...rest });
    });
    return [...reasoning, ...(calls.length > 0 ? calls : [{ text: `Done ${this.#requests}.` }])];
  }

  #refusalOf(request) {
    if (JSON.stringify(request.messages).length > this.scenario.contextBytes) return TOO_LONG;
    if (filesOf(request).some(({ source }) => source.bytes.length === BAD_IMAGE))
      return "Could not process image";
    // A request that holds nothing but text has no plainer form.
    const isOdd =
      this.scenario.oddRefusals.includes(this.#requests++) && callsIn(request.messages).length > 0;
    return isOdd ? UNHEARD_OF : undefined;
  }

  #check(request) {
    const text = JSON.stringify(request.messages);
    for (const { prompt } of [this.questions[0], this.questions.at(-1)]) expect(text).toContain(prompt);
    expect(this.ran.filter((name) => !text.includes(name))).toEqual([]);
    for (const sign of [
      "Only counted",
      "left out to save room",
      "taken back",
      "cleared",
      "Truncated",
      "<summary>",
    ])
      if (text.includes(sign)) this.seen.add(sign);

    if (!this.mayChange) expectToExtend(this.#previous, request);
    this.#previous = request;
    this.mayChange = false;
  }

  /** Sees what a trim leaves, before the model's own omissions. It may change only what would not have fitted. */
  noteTrimmed(request) {
    const tokens = this.#trimmed ? TOOL_TOKENS + roughTokens(this.#trimmed) + this.newTokens : 0;
    const scale = this.scenario.modelId === NEWEST_CLAUDE ? 1.35 : 1;
    if (scale * tokens > this.scenario.maxTokens) this.mayChange = true;
    this.#trimmed = request;
    this.newTokens = 0;
  }
}

function expectToExtend(previous, request) {
  const before = blocksOf(previous);
  expect(blocksOf(request).slice(0, before.length)).toEqual(before);
}

function toolboxOf(judge) {
  const toolNamed = (name) => ({
    name,
    inputSchema: { type: "object" },
    run({ text, result, image: bytes }) {
      judge.ran.push(name);
      judge.newTokens += 200 + (text.length + result) / 3 + (bytes && 1600);
      return toolContent([{ text: "r".repeat(result) }, ...(bytes ? [image(bytes)] : [])]);
    },
  });
  return createToolbox(NAMES.map(toolNamed));
}

async function playScenario(judge, bedrock) {
  const { moves, modelId, hasStore, maxTokens, compact } = judge.scenario;
  const watcher = {
    model: (request, next, run) => (run.isSummarising || judge.noteTrimmed(request), next()),
  };
  const options = {
    ...bedrock.options,
    modelId,
    compact,
    onEvent: ({ type }) => (judge.mayChange ||= type === "compaction"),
    toolbox: toolboxOf(judge),
    middleware: maxTokens ? [trimHistory({ maxTokens }), watcher] : [],
    ...(hasStore && { store: memoryStore(), conversationId: "c" }),
  };
  let messages = [];
  for (const [number, { kind, target, words, steps }] of moves.entries()) {
    const question = { promptId: `q${number}`, prompt: `Question ${number}?${" word".repeat(words / 5)}` };
    const index = target % judge.questions.length;
    const goesBack = hasStore && kind !== "ask" && judge.questions.length > 0;
    const goingBack = goesBack && { [kind]: judge.questions[index].promptId };
    const isNew = !goesBack || kind === "replace";
    if (goesBack) judge.questions.length = isNew ? index : index + 1;
    if (isNew) judge.questions.push(question);
    judge.mayChange ||= goesBack;
    judge.newTokens += 100 + words / 3;
    judge.steps = [...steps];

    const result = await runConversation({
      ...options,
      ...goingBack,
      ...(isNew && question),
      ...(!hasStore && { messages }),
    });
    expect([result.status, bedrock.refusals()]).toEqual(["done", []]);
    messages = result.messages;
  }
}

test(
  "every request is accepted, holds the first and the newest question and every call that ran, and extends the one before unless something had to go",
  async () => {
    const seen = new Set();
    let judge;
    const property = fc.asyncProperty(scenarios, async (scenario) => {
      judge = new Judge(scenario, seen);
      const bedrock = await endpoint((request) => judge.respond(request));
      await playScenario(judge, bedrock).finally(() => bedrock.close());
    });
    await fc.assert(property, { seed, numRuns: VIEW_RUNS, includeErrorInReport: true });
    expect([...seen].sort()).toEqual(
      [
        ...[TOO_LONG, UNHEARD_OF, "Could not process image"],
        ...["Only counted", "left out to save room", "taken back", "cleared", "Truncated", "<summary>"],
      ].sort(),
    );
  },
  60_000 + VIEW_RUNS * 500,
);
