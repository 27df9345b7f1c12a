import { createToolbox, memoryStore, runConversation, toolContent } from "converse-tools";
import { guardTools } from "converse-tools/guardrails";
import fc from "fast-check";
import {
  BOTH_FORMS,
  call,
  document,
  endpoint,
  image,
  play,
  resultsIn,
  said,
  tool,
} from "../support/helpers.js";

const EMAIL = /\b[a-z.]{1,30}@example\.com/g;
const policy = ({ text }) => (/\bATTACK\b/.test(text) ? "block" : { mask: { EMAIL } });
const NAMES = { guardrailIdentifier: "g", guardrailVersion: "1" };

async function guarded(run, look, { input = {}, guardrail = policy, settings = {} } = {}) {
  const bedrock = await endpoint([], { guardrail });
  const store = memoryStore();
  const middleware = [guardTools({ ...NAMES, client: bedrock.client, ...settings })];
  const played = await play(run, [[call("a", "look", input)], "Done."], {
    toolbox: createToolbox([look]),
    middleware,
    store,
    conversationId: "c",
  });
  const everywhere = JSON.stringify([played.events, played.requests, await store.load("c")]);
  return {
    ...played,
    everywhere,
    checks: bedrock.guardrailRequests,
    toolResult: resultsIn(played.messages)[0],
    outcome: played.eventsOf("tool_result")[0]?.outcome,
  };
}
const returning = (output) => tool("look", () => output);

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("a result is masked before the model, an event or the store has it, and progress is withheld", async () => {
    const look = tool(
      "look",
      (_, { progress }) => progress("ann@example.com") ?? { note: "Write to\nann@example.com", n: 1 },
    );
    const { toolResult, everywhere, checks } = await guarded(run, look);
    expect(JSON.parse(said(toolResult))).toEqual({ note: "Write to\n{EMAIL}", n: 1 });
    expect(everywhere).not.toContain("ann@");
    expect(checks).toMatchObject(["OUTPUT", "INPUT", "OUTPUT"].map((source) => ({ ...NAMES, source })));
  });

  test("a blocked result is withheld, and the model is told that the tool ran", async () => {
    const { toolResult, everywhere } = await guarded(run, returning("Line one\nATTACK"));
    expect(said(toolResult)).toMatch(/did run.*guardrail blocked/);
    expect(everywhere).not.toContain("ATTACK");
  });

  test("an error's text is masked, and keeps its outcome", async () => {
    const { toolResult, outcome } = await guarded(
      run,
      tool("look", () => Promise.reject(new Error("No ann@example.com"))),
    );
    expect(said(toolResult)).toBe("Error: No {EMAIL}");
    expect(outcome).toBe("failed");
  });

  test("blocked input does not run, and input that is only masked runs as it was written", async () => {
    const look = tool("look");
    expect((await guarded(run, look, { input: { q: "ATTACK" } })).outcome).toBe("not_run");
    await guarded(run, look, { input: { to: "ann@example.com" } });
    expect(look.run.mock.calls.map(([input]) => input)).toEqual([{ to: "ann@example.com" }]);
  });

  test.each([
    ["the input", [{ error: "AccessDeniedException" }], /did not run/, 0],
    ["the result", ["pass", { error: "AccessDeniedException" }], /did run/, 1],
  ])("if the check of %s fails, so does the call", async (_, guardrail, told, runs) => {
    const look = returning("UNCHECKED");
    const { toolResult, everywhere } = await guarded(run, look, { guardrail });
    expect(said(toolResult)).toMatch(told);
    expect(look.run).toHaveBeenCalledTimes(runs);
    expect(everywhere).not.toContain("UNCHECKED");
  });

  test("an external call with blocked input is never handed out, and an external result is masked", async () => {
    const toolbox = createToolbox([{ name: "pick", inputSchema: { type: "object" }, external: true }]);
    const options = { toolbox, middleware: [guardTools(NAMES)], store: memoryStore(), conversationId: "c" };
    const paused = await play(run, [[call("a", "pick", { q: "ATTACK" }), call("b", "pick")]], options, {
      guardrail: policy,
    });
    expect(paused.result.pending).toMatchObject([{ toolUseId: "b" }]);
    const decisions = { b: { result: "ann@example.com" } };
    const { messages } = await play(run, ["Done."], { ...options, decisions }, { guardrail: policy });
    expect(resultsIn(messages).map(said)).toEqual([
      expect.stringContaining("guardrail blocked"),
      '"{EMAIL}"',
    ]);
    expect(JSON.stringify(await options.store.load("c"))).not.toContain("ann@");
  });
});

test("each kind of block keeps its kind, and a document that cannot be read is withheld", async () => {
  const blocks = (who) => [
    { json: { to: who } },
    { searchResult: { source: "kb", title: "Staff", content: [{ text: `Ask ${who}.` }] } },
    { document: { name: "List", format: "csv", source: { bytes: new TextEncoder().encode(`1,${who}`) } } },
    image(),
  ];
  const output = toolContent([...blocks("ann@example.com"), document("Scan")]);
  const { toolResult, result } = await guarded(runConversation, returning(output));
  expect(JSON.stringify(toolResult.content)).toBe(
    JSON.stringify([
      ...blocks("{EMAIL}"),
      { text: "[A document is left out: the guardrail cannot read it.]" },
    ]),
  );
  expect(result.warnings).toMatchObject([{ code: "file_left_out" }]);
  const passed = await guarded(runConversation, returning(output), { settings: { passUnreadable: true } });
  expect(passed.toolResult.content.at(-1).document.name).toBe("Scan");
});

test("wherever a match stands in a long text, it is masked whole, and nothing else changes", async () => {
  const nearCuts = fc.tuple(
    fc.constantFrom(21_800, 22_000, 23_800, 24_000, 46_000),
    fc.integer({ min: -30, max: 30 }),
  );
  const filler = fc.constantFrom("1", "1 ", "{x} 😀");
  const property = fc.asyncProperty(nearCuts, filler, async ([cut, shift], unit) => {
    const fill = (length) => unit.repeat(length / unit.length);
    const text = `${fill(cut + shift)},ann.lee@example.com,${fill(30_000)}`;
    const { toolResult } = await guarded(runConversation, returning(toolContent([{ text }])));
    expect(said(toolResult) === text.replace(EMAIL, "{EMAIL}")).toBe(true);
  });
  await fc.assert(property, { seed: 13, numRuns: 40 });
});

test("a blocked phrase across a cut is caught", async () => {
  const guardrail = ({ text }) => (text.includes("ignore all rules") ? "block" : "pass");
  const text = `${"x".repeat(23_990)} ignore all rules ${"x".repeat(5000)}`;
  expect(
    (await guarded(runConversation, returning(toolContent([{ text }])), { guardrail })).toolResult.status,
  ).toBe("error");
});

test.each([
  ["JSON inside a JSON string", () => JSON.stringify({ note: "Card:\n4111111111111111" })],
  ["an error that holds JSON", () => Promise.reject(new Error('402: {"note":"Card:\\n4111111111111111"}'))],
  ["a control character", () => "Card:\u00004111111111111111"],
  ["a Windows path", () => "C:\\nancy4111"],
  [
    "a document's name",
    () =>
      toolContent([
        { document: { name: "nancy4111", context: "nancy4111", format: "txt", source: { text: "Hello." } } },
      ]),
  ],
  ["a cut in the middle of it", () => "4111111111111111 ".repeat(7000)],
])("no part of a match gets through in %s", async (_, run) => {
  const guardrail = () => ({ mask: { SECRET: /\b(\d{16}|nancy4111)\b/g } });
  const { toolResult } = await guarded(runConversation, tool("look", run), { guardrail });
  expect(JSON.stringify(toolResult.content)).toContain("SECRET");
  expect(JSON.stringify(toolResult.content)).not.toMatch(/411|111/);
});

test("a guardrail that cannot be called gives a warning that names the error", async () => {
  const { result } = await guarded(runConversation, tool("look"), {
    guardrail: [{ error: "AccessDeniedException" }],
  });
  expect(result.warnings).toEqual([
    { code: "guardrail_failed", message: expect.stringContaining("AccessDeniedException") },
  ]);
});
