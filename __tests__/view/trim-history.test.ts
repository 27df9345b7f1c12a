import { createToolbox, runConversation, toolContent, trimHistory } from "converse-tools";
import {
  assistant,
  call,
  callsIn,
  CLAUDE,
  NEWEST_CLAUDE,
  play,
  result,
  resultsIn,
  said,
  thought,
  tool,
  user,
} from "../support/helpers.js";

const tokensOf = ({ messages }) => JSON.stringify(messages).length / 4;
const toolbox = createToolbox([tool("read", ({ size = 1500 }) => "x".repeat(size))]);
const trimmed = (maxTokens, script, options = {}) =>
  play(runConversation, script, {
    toolbox,
    maxSteps: 100,
    cache: false,
    compact: false,
    middleware: [trimHistory({ maxTokens })],
    ...options,
  });
const steps = (count, turn) => (_, index) => (index < count ? turn(index) : "Done.");
const cutsIn = (requests) =>
  requests.filter(
    ({ messages }, n) =>
      n > 0 &&
      JSON.stringify(messages.slice(0, requests[n - 1].messages.length)) !==
        JSON.stringify(requests[n - 1].messages),
  ).length;
const exchanges = (count) =>
  Array.from({ length: count }, (_, n) => [
    user(`Question ${n} ${"q".repeat(600)}`),
    assistant(call(`c${n}`, "read")),
    user(result(`c${n}`, "1")),
    assistant("Answer."),
  ]).flat();

test("a request inside the budget is left alone", async () => {
  const { requests, messages } = await trimmed(
    100_000,
    steps(5, (n) => [call(`c${n}`, "read")]),
  );
  expect(requests.at(-1).messages).toEqual(messages.slice(0, -1));
});

test("old results are cleared first, in rare cuts, and the history stays whole", async () => {
  const { requests, messages, refusals } = await trimmed(
    10_000,
    steps(40, (n) => [call(`c${n}`, "read")]),
  );
  expect(refusals).toEqual([]);
  expect(Math.max(...requests.map(tokensOf))).toBeLessThan(10_000);
  expect(cutsIn(requests)).toBeLessThanOrEqual(4);
  const sent = requests.at(-1).messages;
  expect(callsIn(sent)).toHaveLength(40);
  expect([said(resultsIn(sent)[0]), said(resultsIn(sent).at(-1)).length]).toEqual([
    expect.stringMatching(/cleared/),
    1502,
  ]);
  expect(resultsIn(messages).every((kept) => said(kept).length === 1502)).toBe(true);
});

test("then whole steps go, and then the questions in the middle, the same ones in every process", async () => {
  const messages = exchanges(30);
  const first = await trimmed(3000, ["Done."], { messages });
  const sent = first.requests[0].messages;
  expect(tokensOf(first.requests[0])).toBeLessThan(3000);
  const questions = JSON.stringify(sent).match(/Question \d+/g);
  expect(questions.slice(0, 2)).toEqual(["Question 0", expect.stringMatching(/^Question 2\d/)]);
  expect(questions.at(-1)).toBe("Question 29");
  expect(sent.slice(-2)).toEqual([messages.at(-1), user("Hi.")]);
  expect((await trimmed(3000, ["Done."], { messages: first.messages })).requests[0].messages[0]).toEqual(
    sent[0],
  );
});

test("one long exchange loses its oldest turns, and keeps its prompt", async () => {
  const { requests, refusals } = await trimmed(
    3000,
    steps(30, (n) => [call(`c${n}`, "read", { size: 1, note: "n".repeat(900) })]),
    { messages: exchanges(1) },
  );
  expect(refusals).toEqual([]);
  expect(Math.max(...requests.map(tokensOf))).toBeLessThan(3000);
  expect(requests.at(-1).messages[0].content).toEqual([
    exchanges(1)[0].content[0],
    { text: "Hi." },
    { text: expect.stringMatching(/^\[Part of this conversation is left out.*Only counted: read ×\d+/s) },
  ]);
});

test("a newest result that is over the budget by itself is cut", async () => {
  const { requests, result } = await trimmed(
    2000,
    steps(2, (n) => [call(`c${n}`, "read", { size: 50_000 })]),
  );
  expect(Math.max(...requests.map(tokensOf))).toBeLessThan(2000);
  expect([result.text, said(resultsIn(requests[1].messages)[0])]).toEqual([
    "Done.",
    expect.stringMatching(/Truncated/),
  ]);
});

test.each([
  [NEWEST_CLAUDE, { type: "adaptive" }],
  [CLAUDE, { type: "enabled", budget_tokens: 1024 }],
])(
  "on %s, reasoning that a trim made invalid is left out, and later reasoning is kept",
  async (modelId, thinking) => {
    const script = steps(30, (n) => [
      thought(`Step ${n}.`, `sig${n}`),
      call(`c${n}`, "read", { size: n === 12 ? 40_000 : 1500 }),
    ]);
    const { requests, refusals } = await trimmed(8000, script, {
      modelId,
      additionalModelRequestFields: { thinking },
    });
    expect(refusals).toEqual([]);
    expect(JSON.stringify(requests.at(-1).messages)).not.toContain('"sig0"');
    expect(
      requests.filter(({ messages }) => messages.at(-2)?.content[0].reasoningContent).length,
    ).toBeGreaterThan(22);
  },
);

test("an overflow that it did not foresee is cured, and later steps do not fail first", async () => {
  const overflow = {
    error: { name: "ValidationException", message: "Input is too long for requested model." },
  };
  const { requests, result } = await trimmed(1e6, [overflow, [call("a", "read", { size: 1 })], "Done."], {
    messages: exchanges(30),
  });
  expect(result.text).toBe("Done.");
  for (const later of requests.slice(1)) expect(tokensOf(later)).toBeLessThan(tokensOf(requests[0]) * 0.6);
  const lasting = await trimmed(1e6, () => overflow, { messages: exchanges(30) });
  expect(lasting.error.code).toBe("context_overflow");
  expect(lasting.requests.at(-1).messages).toEqual([
    user({ text: expect.stringMatching(/Only counted: read ×\d+/) }, "Hi."),
  ]);
});

test("a document in the newest result that is over the budget becomes a note", async () => {
  const csv = { document: { name: "log", format: "csv", source: { bytes: new Uint8Array(2_000_000) } } };
  const { requests } = await trimmed(50_000, [[call("a", "get")], "Done."], {
    toolbox: createToolbox([tool("get", () => toolContent([csv]))]),
  });
  expect(said(resultsIn(requests[1].messages)[0])).toMatch(/"log" is left out/);
});
