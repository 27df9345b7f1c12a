import { createToolbox, runConversation, toolContent } from "converse-tools";
import fc from "fast-check";
import {
  call,
  image,
  largeTest,
  never,
  play,
  result,
  resultsIn,
  runScript,
  said,
  tool,
} from "../support/helpers.js";
import { answerOf, errorFor, textFor } from "../support/results.js";

const NOTICE = /\n\[Truncated: .*\]\n/;

largeTest("whatever its shape, a huge value gives a cut result under a heap of 256 MB", async () => {
  const env = { NODE_OPTIONS: "--max-old-space-size=256" };
  const { stdout } = await runScript("__tests__/support/huge-results.ts", { env });
  const results = stdout.trim().split("\n");
  expect(results).toHaveLength(11);
  for (const { name, ...result } of results.map((line) => JSON.parse(line)))
    expect(result).toMatchObject({ status: "success", length: name === "nested" ? 1012 : 100_000 });
});

test("only the ends of a long list are read", async () => {
  let reads = 0;
  const rows = Array(1e6).fill({ toJSON: () => ++reads });
  await textFor(rows, { maxResultChars: 1000 });
  expect(reads).toBeLessThan(2000);
});

test("a cut text is the true start and end of the whole, and any length that it states is true", async () => {
  const anything = fc.anything({
    withBigInt: true,
    withBoxedValues: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withSparseArray: true,
    withTypedArray: true,
    withNullPrototype: true,
    stringUnit: "binary",
  });
  const long = fc.oneof(fc.string({ unit: "binary", size: "medium" }), fc.uint8Array({ size: "medium" }));
  const values = fc.oneof(long, fc.array(fc.oneof(anything, long)));
  const property = fc.asyncProperty(values, fc.integer({ min: 70, max: 300 }), async (value, limit) => {
    const whole = await textFor(value, { maxResultChars: Infinity });
    const text = await textFor(value, { maxResultChars: limit });
    if (whole.length <= limit) return expect(text).toBe(whole);
    const [start, end] = text.split(NOTICE);
    expect(limit - text.length).toBeGreaterThanOrEqual(0);
    expect(limit - text.length).toBeLessThanOrEqual(2);
    expect(start).toBe(whole.slice(0, start.length));
    expect(end).toBe(whole.slice(-end.length));
    expect(Number(/has (\d+) characters/.exec(text)?.[1] ?? whole.length)).toBe(whole.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("JSON is written as JSON.stringify writes it, also beside a value that is no JSON", async () => {
  const property = fc.asyncProperty(fc.jsonValue(), async (value) => {
    expect(await textFor([value, 1n])).toBe(JSON.stringify([value, "1"]));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a long Map keeps its last entry", async () => {
  const map = new Map(Array.from({ length: 5000 }, (_, n) => [n, n]));
  expect(await textFor(map, { maxResultChars: 200 })).toMatch(/^\[\[0,0\],[^]*,\[4999,4999\]\]$/);
});

test("a long error keeps its start and its end", async () => {
  expect(await errorFor(new Error(`First ${"x".repeat(1e6)} last`))).toMatch(
    /^Error: First x+\n.*\nx+ last$/,
  );
});

test.each([1, 5, 60])("a limit of %i holds, though the notice does not fit", async (maxResultChars) => {
  expect(await textFor("x".repeat(500), { maxResultChars })).toHaveLength(maxResultChars);
});

test("cut blocks keep the first, the last and every file", async () => {
  const long = { text: "x".repeat(5000) };
  const blocks = [{ json: { first: 1 } }, long, image(), long, { text: "Last." }];
  expect((await answerOf(() => toolContent(blocks), { maxResultChars: 1000 })).content).toEqual([
    { json: { first: 1 } },
    { text: expect.stringMatching(/^x+\n.*10016 characters.*\nx+$/) },
    image(),
    { text: "Last." },
  ]);
});

describe("a tool hook's result", () => {
  async function resultThrough(hooks, run?) {
    const { messages } = await play(runConversation, [[call("a", "t")], "Done."], {
      toolbox: createToolbox([tool("t", run)]),
      middleware: hooks.map((hook) => ({ tool: hook })),
    });
    return resultsIn(messages)[0];
  }

  test("it is cut like any result", async () => {
    const text = said(await resultThrough([() => result("a", `First${"x".repeat(499_991)}last`)]));
    expect(text).toHaveLength(100_000);
    expect(text).toMatch(/^Firstx+\n.*500000 characters.*\nx+last$/);
  });

  test.each([
    ["text", () => "x".repeat(500_000)],
    [
      "blocks",
      () => toolContent([image(0), { json: { a: 1 } }, ...Array(9).fill({ text: "x".repeat(30_000) })]),
    ],
    ["error", () => Promise.reject(new Error("x".repeat(500_000)))],
  ])("cut %s that hooks pass on is not cut again", async (_, run) => {
    const passOn = (given, next) => next(given);
    expect(await resultThrough([passOn, passOn], run)).toEqual(await resultThrough([], run));
  });

  test("it is refused if it holds a live thing", async () => {
    const hook = async (given, next) => {
      const { toolResult } = await next(given);
      return { toolResult: { ...toolResult, content: [{ json: { later: never() } }] } };
    };
    expect(said(await resultThrough([hook]))).toMatch(/did run.*json\.later is a promise/);
  });
});
