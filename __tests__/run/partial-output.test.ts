import { createToolbox } from "converse-tools";
import fc from "fast-check";
import { BOTH_FORMS, call, NOVA, play, streamed, thought, tool } from "../support/helpers.js";

const seed = Number(process.env.SEED ?? 20261231);
const output = { type: "object" };

async function partialsOf(script, options = {}) {
  const { eventsOf, result } = await play(streamed, script, { output, ...options });
  return { partials: eventsOf("output").map(({ partial }) => partial), result };
}

function isStartOf(partial, whole) {
  if (typeof partial === "string") return whole.startsWith(partial);
  if (typeof partial !== "object" || partial === null) return partial === whole;
  return Object.entries(partial).every(([key, member]) => isStartOf(member, whole[key]));
}

test("each partial answer is the start of the whole one, which comes last", async () => {
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 3, stringUnit: "grapheme" }),
    fc.constant('a\\"\n\\u0041\\'),
  );
  const answers = fc.array(value, { maxLength: 3 }).map((list) => JSON.stringify({ list }, null, 1));
  await fc.assert(
    fc.asyncProperty(answers, fc.integer({ min: 1, max: 9 }), async (content, chunkSize) => {
      const { partials } = await partialsOf([{ content, chunkSize }]);
      expect(partials.at(-1)).toEqual(JSON.parse(content));
      for (const partial of partials) expect(isStartOf(partial, JSON.parse(content))).toBe(true);
    }),
    { seed, numRuns: 40 },
  );
});

test("a string grows, and a number appears only once it is whole", async () => {
  const { partials } = await partialsOf([{ content: '{"a":"xy","n":120}', chunkSize: 1 }]);
  expect(partials).toEqual([{ a: "" }, { a: "x" }, { a: "xy" }, { a: "xy", n: 120 }]);
});

test("prose before the answer does not spoil them", async () => {
  const content = 'Here is {the answer} you "asked [for]:\n```json\n{"city":"Oslo"}\n```';
  const { partials, result } = await partialsOf([{ content, chunkSize: 3 }]);
  expect(partials.at(-1)).toEqual(result.output);
  for (const partial of partials) expect(isStartOf(partial, { city: "Oslo" })).toBe(true);
});

test("a list that comes through the answer tool is a list on the way too", async () => {
  const content = [{ text: "Here it is." }, call("a", "final_answer", { result: ["Oslo", "Rome"] })];
  const list = { type: "array", items: { type: "string" } };
  const { partials } = await partialsOf([{ content, chunkSize: 4 }], { modelId: NOVA, output: list });
  expect(partials.length).toBeGreaterThan(2);
  expect(partials.every(Array.isArray)).toBe(true);
  expect(partials.at(-1)).toEqual(["Oslo", "Rome"]);
});

test("they start anew after a retry", async () => {
  const broken = {
    content: '{"city":"Paris, France"}',
    chunkSize: 12,
    midway: { afterEvents: 2, cut: "end" },
  };
  const { partials } = await partialsOf([broken, '{"city":"Oslo"}']);
  expect(partials).toEqual([{ city: "Par" }, { city: "Oslo" }]);
});

test("their total size grows in proportion to the answer", async () => {
  const content = JSON.stringify({ rows: Array.from({ length: 10_000 }, (_, id) => ({ id })) });
  const { partials } = await partialsOf([{ content, chunkSize: 16 }]);
  expect(partials.length).toBeGreaterThan(50);
  expect(JSON.stringify(partials).length).toBeLessThan(20 * content.length);
});

test.each([
  [undefined, [{ text: "" }, thought("Hm.", "sig"), { text: "One." }, { text: "Two." }]],
  [NOVA, [{ text: "<thinking>Hm.</thinking>" }, { text: "One." }, { text: "Two." }]],
  [NOVA, [{ text: "<thinking>Hm.</thinking>One." }, { text: "Two." }]],
])("a delta's index is its block's place in the result's content", async (modelId, content) => {
  const { events, result } = await play(streamed, [content], modelId && { modelId });
  const written = [];
  for (const { index, delta } of events.filter((event) => event.delta))
    written[index] = (written[index] ?? "") + delta;
  expect(written).toEqual(["Hm.", "One.", "Two."]);
  expect(result.content.map((block) => block.text ?? block.reasoningContent.reasoningText.text)).toEqual(
    written,
  );
});

test.each(BOTH_FORMS)("the content of %s is the last reply's blocks, or none", async (_, run) => {
  const toolbox = createToolbox([tool("look")]);
  const reply = [{ text: "Looking." }, call("a", "look")];
  expect((await play(run, [reply], { toolbox, maxSteps: 1 })).result.content).toEqual(reply);
  expect((await play(run, [], { toolbox, maxSteps: 0 })).result.content).toEqual([]);
});
