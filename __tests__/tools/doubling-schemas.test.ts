// Work that doubled with each level would outlast any test at 60 levels, so none of these needs a clock.
import { createToolbox, runConversation } from "converse-tools";
import { mcpTools } from "converse-tools/mcp";
import { z } from "zod";
import { BOTH_FORMS, call, CLAUDE, play, resultsIn, tool } from "../support/helpers.js";
import { overHttp, V1, V2 } from "../support/mcp.js";

const NOVA_1 = "us.amazon.nova-pro-v1:0";
const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });
const LEAF = object({ n: { type: "integer" } }, { required: ["n"] });
const ref = (level) => ({ $ref: `#/$defs/d${level}` });
const pair = (next) => object({ a: next, b: next });
const echo = (inputSchema, rest = {}) =>
  createToolbox([tool("t", (input) => input, { inputSchema, ...rest })]);
const nested = (levels, leaf) => (levels === 0 ? leaf : { a: nested(levels - 1, leaf) });

function definitions(levels, twice) {
  const entries = Array.from({ length: levels }, (_, level) => [`d${level}`, twice(ref(level + 1))]);
  return { ...Object.fromEntries(entries), [`d${levels}`]: LEAF };
}
const doubling = (levels, twice) => ({ ...ref(0), $defs: definitions(levels, twice) });

const COMBINED = [
  ["allOf", (next) => ({ allOf: [next, next] })],
  ["anyOf", (next) => ({ anyOf: [next, next] })],
  ["oneOf", (next) => ({ oneOf: [next, next] })],
  ["if and then", (next) => ({ type: "object", if: next, then: next })],
];

describe.each([20, 30, 60])("definitions that each refer twice to the next, %i deep", (levels) => {
  test.each([false, true])("through properties are taken and checked, with strict: %s", async (strict) => {
    const { runTool } = echo(doubling(levels, pair), { strict });
    expect(await runTool("t", nested(levels, { n: "1" }))).toEqual(nested(levels, { n: 1 }));
    await expect(runTool("t", nested(levels, {}))).rejects.toThrow(/n: is required/);
  });

  test("are taken as shared objects with no $ref", async () => {
    let schema = LEAF;
    for (let level = 0; level < levels; level++) schema = pair(schema);
    const { runTool, toolConfig } = echo(schema);
    expect(JSON.stringify(toolConfig).length).toBeLessThan(50_000);
    await expect(runTool("t", nested(levels, {}))).rejects.toThrow(/n: is required/);
  });

  test("are taken as zod types", async () => {
    let schema = z.object({ n: z.number() });
    for (let level = 0; level < levels; level++)
      schema = z.object({ a: schema.optional(), b: schema.optional() });
    await expect(echo(schema).runTool("t", nested(levels, {}))).rejects.toThrow(/input is invalid/);
  });

  test("give a default as it is written, where the defaults inside it would double", async () => {
    const schema = doubling(levels, (next) => pair({ ...next, default: {} }));
    expect(await echo(schema).runTool("t", {})).toEqual({ a: {}, b: {} });
  });

  test.each(COMBINED)(
    "through %s are refused, at the root, in a property and as output",
    async (_, twice) => {
      const schema = doubling(levels, twice);
      const refusal = /is unusable: its references would check one value/;
      expect(() => echo(schema)).toThrow(refusal);
      expect(() => echo(object({ a: ref(0) }, { $defs: schema.$defs }), { strict: true })).toThrow(refusal);
      const { error } = await play(runConversation, [], { output: schema });
      expect(error).toMatchObject({ code: "invalid_request", message: expect.stringMatching(refusal) });
    },
  );

  test.each([CLAUDE, NOVA_1])("through properties serve as output on %s", async (modelId) => {
    const { result } = await play(runConversation, ['{"a":{}}'], { modelId, output: doubling(levels, pair) });
    expect(result.output).toEqual({ a: {} });
  });

  test.each(BOTH_FORMS)("are inlined for Nova 1 only as far as there is room, in %s", async (_, run) => {
    const script = [[call("a", "t", nested(levels, {}))], "Done."];
    const { requests, messages } = await play(run, script, {
      modelId: NOVA_1,
      toolbox: echo(doubling(levels, pair)),
    });
    const { json } = requests.at(-1).toolConfig.tools[0].toolSpec.inputSchema;
    expect(JSON.stringify(json)).not.toContain("$ref");
    expect(JSON.stringify(json).length).toBeLessThan(50_000);
    expect(json.properties.a.properties.b.type).toBe("object");
    expect(json.properties.b).toEqual(json.properties.a);
    expect(resultsIn(messages)[0].status).toBe("error");
  });

  test.each([V1, V2])("are taken or skipped by mcpTools with $title", async (sdk) => {
    const tools = [["properties", pair], ...COMBINED].map(([name, twice]) => ({
      name,
      inputSchema: { type: "object", ...doubling(levels, twice) },
    }));
    const list = ({ message: { id }, response }) =>
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", id, result: { tools } }));
    const onSkip = jest.fn();
    const taken = await mcpTools(await overHttp(sdk, { "tools/list": list }), { onSkip });
    expect(taken.map(({ name }) => name)).toEqual(["properties"]);
    expect(onSkip).toHaveBeenCalledTimes(COMBINED.length);
  });
});

test("a few levels of combined definitions are pooled and checked", async () => {
  const { toolConfig, runTool } = echo(doubling(12, (next) => ({ anyOf: [next, next] })));
  expect(toolConfig.tools[0].toolSpec.inputSchema.json).toMatchObject(LEAF);
  await expect(runTool("t", {})).rejects.toThrow(/n: is required/);
});

test("definitions that all refer to each other are inlined for Nova 1 only as far as there is room", async () => {
  const levels = [...Array(15).keys()];
  const each = object(Object.fromEntries(levels.map((level) => [`p${level}`, ref(level)])));
  const $defs = Object.fromEntries(levels.map((level) => [`d${level}`, { ...each }]));
  const { result } = await play(runConversation, ["Done."], {
    modelId: NOVA_1,
    toolbox: echo({ ...each, $defs }),
  });
  expect(result.text).toBe("Done.");
});

test("a small zod type that is used twice is still shown in both places", () => {
  const place = z.object({ city: z.string() });
  expect(JSON.stringify(echo(z.object({ from: place, to: place })).toolConfig)).not.toContain("$ref");
});

test("lists that are nested 60 deep compile", async () => {
  let schema = { type: "string", pattern: "^a" };
  for (let level = 0; level < 60; level++) schema = { allOf: [schema] };
  expect(await echo(object({ a: schema })).runTool("t", { a: "a" })).toEqual({ a: "a" });
});
