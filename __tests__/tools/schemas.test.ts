import { ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { Type } from "@sinclair/typebox";
import { Ajv2020 } from "ajv/dist/2020.js";
import { createToolbox, runTools } from "converse-tools";
import { toMessagesToolbox } from "converse-tools/anthropic";
import { z } from "zod";
import { zodToJsonSchema } from "zod-to-json-schema";
import { z as z3 } from "zod/v3";
import {
  BOTH_FORMS,
  call,
  callsIn,
  CLAUDE,
  endpoint,
  play,
  result,
  said,
  tool,
  user,
} from "../support/helpers.js";

const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });
const echo = (inputSchema, rest = {}) =>
  createToolbox([tool("t", (input) => input, { inputSchema, ...rest })]);
const specOf = (toolbox) => toolbox.toolConfig.tools[0].toolSpec;
const received = (inputSchema, input, rest?) => echo(inputSchema, rest).runTool("t", input);
const stockAjv = (schema) => new Ajv2020({ strict: false, logger: false }).compile(schema);
const string = { type: "string" };

describe("defaults", () => {
  test.each([
    [object({ a: { enum: ["a", "b"], default: "" } })],
    [object({ a: { $ref: "#/$defs/A", default: null } }, { $defs: { A: object({}) } })],
    [object({ a: { type: "integer", minimum: 1, default: 0 } })],
    [object({ a: { default: 1 } }, { maxProperties: 0 })],
  ])("a default that its own schema forbids is not applied (%#)", async (schema) => {
    expect(await received(schema, {})).toEqual({});
  });

  test("the defaults that fit are applied beside one that does not, at any depth", async () => {
    const line = object({ note: { type: "string", default: null }, count: { default: 1 } });
    const schema = object({
      lines: { type: "array", items: line },
      page: object({ size: { default: 20 } }, { default: {} }),
    });
    expect(await received(schema, { lines: [{}, { count: 2 }] })).toEqual({
      lines: [{ count: 1 }, { count: 2 }],
      page: { size: 20 },
    });
  });

  test("a default does not stand in for a required property", async () => {
    await expect(received(object({ a: { default: 1 } }, { required: ["a"] }), {})).rejects.toThrow(
      "/a: is required",
    );
  });

  test("a conditional branch gives its defaults only if it holds", async () => {
    const schema = object(
      {},
      {
        if: { required: ["gift"] },
        then: object({ wrap: { default: true } }),
        else: object({ box: { default: 1 } }),
      },
    );
    expect(await received(schema, { gift: 1 })).toEqual({ gift: 1, wrap: true });
    expect(await received(schema, {})).toEqual({ box: 1 });
  });

  test("a recursive type's default is applied once", async () => {
    expect(await received(object({ next: { $ref: "#", default: {} } }), {})).toEqual({ next: {} });
  });

  test("a tool that changes a default does not change the next call's", async () => {
    const toolbox = echo(object({ tags: { default: [] } }));
    (await toolbox.runTool("t", {})).tags.push("x");
    expect(await toolbox.runTool("t", {})).toEqual({ tags: [] });
  });

  test("with applyDefaults: false, the tool gets what the model wrote", async () => {
    expect(await received(object({ archived: { default: true } }), {}, { applyDefaults: false })).toEqual({});
  });
});

describe("dialects", () => {
  const address = z3.object({ city: z3.string() });
  const Node = Type.Recursive((Self) => Type.Object({ next: Type.Optional(Self), n: Type.Number() }));
  const Money = Type.Object({ cents: Type.Integer() }, { $id: "Money" });
  const cyclic = object({ n: { type: "number" } });
  cyclic.properties.next = cyclic;
  const a = (schema) => object({ a: schema });
  const each = (...values) => values.map((a) => ({ a }));

  test.each([
    [
      "unevaluatedItems after a tuple",
      a({ items: [string], unevaluatedItems: false }),
      each(["a"]),
      each(["a", 1]),
    ],
    ["additionalItems", a({ items: [string], additionalItems: false }), each(["a"]), each(["a", 1])],
    [
      "nullable beside allOf",
      object(
        { a: { nullable: true, allOf: [{ $ref: "#/definitions/A" }] } },
        { definitions: { A: object({}) } },
      ),
      each(null, {}),
      each(true),
    ],
    ["nullable beside enum", a({ ...string, enum: ["x"], nullable: true }), each(null, "x"), each("y")],
    ["nullable: false", a({ nullable: false, ...string }), each("x"), each(null)],
    ["exclusiveMinimum: true", a({ minimum: 0, exclusiveMinimum: true }), each(0.1), each(0)],
    ["exclusiveMaximum: false", a({ maximum: 1, exclusiveMaximum: false }), each(1), each(2)],
    [
      "one $id used twice",
      Type.Object({ a: Money, b: Money, c: Type.Optional(Type.Ref("Money")) }),
      [{ a: { cents: 1 }, b: { cents: 2 }, c: { cents: 3 } }],
      [{ a: { cents: 1 }, b: { cents: 2 }, c: {} }],
    ],
    [
      "a root $ref by $id",
      Type.Module({ Id: Type.String(), Order: Type.Object({ a: Type.Ref("Id") }) }).Import("Order"),
      each("x"),
      [{}, { a: true }],
    ],
    ["TypeBox's recursion", a(Node), each({ n: 1, next: { n: 2 } }), each({ n: 1, next: {} })],
    ["TypeBox's RegExp", a(Type.RegExp(/^ab$/i)), each("aB"), each("ba", 1)],
    [
      "(?i)",
      a({ pattern: "(?i)^(yes|[a-cа-я]\\d|[^x]!)$" }),
      each("YES", "B1", "Я1", "y!"),
      each("no", "X!", "BD"),
    ],
    [
      "Python's patterns",
      a({ pattern: "(?s)\\A(?P<q>\\_).(?P=q)\\-\\Z" }),
      each("_\n_-"),
      each("_x_", "a_x_-"),
    ],
    ["an anchor", object({ a: { $ref: "#n" }, b: { $anchor: "n", type: "number" } }), each(1), each(true)],
    [
      "OpenAPI's components",
      object(
        { a: { $ref: "#/components/schemas/A" } },
        { components: { schemas: { A: { ...string, nullable: true } } } },
      ),
      each(null),
      each(1),
    ],
    ["required: true", a({ ...string, required: true }), each("x"), [{}]],
    [
      "keywords set to null",
      object({ a: { ...string, enum: null } }, { required: null }),
      each("x"),
      each(1),
    ],
    [
      "dependencies",
      object({}, { dependencies: { a: ["b"], c: { required: ["d"] } } }),
      [{ a: 1, b: 1 }],
      [{ a: 1 }, { c: 1 }],
    ],
    [
      "an object that contains itself",
      a(cyclic),
      each({ next: { n: 1 } }),
      each({ next: { next: { n: true } } }),
    ],
    ...["jsonSchema7", "jsonSchema2019-09", "openApi3"].map((target) => [
      `zod 3 as ${target}`,
      zodToJsonSchema(z3.object({ a: address.nullable(), b: address, n: z3.number().gt(0) }), {
        target,
        name: "In",
      }),
      [{ a: null, b: { city: "x" }, n: 1 }],
      [
        { a: null, b: {}, n: 1 },
        { a: null, b: { city: "x" }, n: 0 },
      ],
    ]),
  ])("%s means the same to the tool and, as 2020-12, to the model", async (_, schema, good, bad) => {
    const toolbox = echo(schema);
    const shown = stockAjv(specOf(toolbox).inputSchema.json);
    for (const input of good) {
      expect(await toolbox.runTool("t", input)).toEqual(input);
      expect(shown(input)).toBe(true);
    }
    for (const input of bad) {
      await expect(toolbox.runTool("t", input)).rejects.toThrow("its input is invalid");
      expect(shown(input)).toBe(false);
    }
  });

  test("a schema that is changed later is checked as each toolbox shows it", async () => {
    const schema = object({ a: { enum: ["old"] } });
    const [used, unused] = [echo(schema), echo(schema)];
    await used.compile();
    schema.properties.a.enum[0] = "new";
    expect(await received(schema, { a: "new" })).toEqual({ a: "new" });
    await expect(received(schema, { a: "old" })).rejects.toThrow("/a");
    expect(await unused.runTool("t", { a: "old" })).toEqual({ a: "old" });
    expect(specOf(unused).inputSchema.json.properties.a.enum).toEqual(["old"]);
  });
});

describe("strict", () => {
  const [left, right] = [object({ x: string }), object({ y: string })];

  test.each([
    [object({ a: { allOf: [left, right] } })],
    [object({ a: { ...right, $ref: "#/$defs/left" } }, { $defs: { left } })],
    [object({ a: { anyOf: [left], allOf: [right] } })],
    [object({ x: string }, { required: ["y"] })],
    [{ anyOf: [left, { type: "object", additionalProperties: string }] }],
  ])("it is left off where closed objects would forbid valid input (%#)", (schema) => {
    expect(specOf(echo(schema, { strict: true }))).not.toHaveProperty("strict");
  });

  test("allOf at the root, and around one reference, stays strict", () => {
    const spec = specOf(
      echo(
        { allOf: [left, object({ a: { allOf: [{ $ref: "#/$defs/right" }] } })], $defs: { right } },
        { strict: true },
      ),
    );
    expect(spec.strict).toBe(true);
    expect(stockAjv(spec.inputSchema.json)({ x: "", a: { y: "" } })).toBe(true);
  });
});

describe("property names", () => {
  const schema = object(
    {
      "page[size]": { type: "integer" },
      $filter: object({ 城市: string }),
      filter: string,
      free: { type: "object" },
    },
    { required: ["page[size]"], additionalProperties: false },
  );

  test.each(BOTH_FORMS)("with %s, the request is accepted and the tool gets its own keys", async (_, run) => {
    const t = tool("t", undefined, { inputSchema: schema });
    const written = { page_size: "5", filter_2: { field: "Oslo" }, filter: "f", free: { page_size: 1 } };
    const { refusals, requests, messages } = await play(run, [[call("a", "t", written)], "Done."], {
      toolbox: createToolbox([t]),
    });
    expect(refusals).toEqual([]);
    expect(specOf(requests[0]).inputSchema.json.required).toEqual(["page_size"]);
    expect(t.run.mock.calls[0][0]).toEqual({
      "page[size]": 5,
      $filter: { 城市: "Oslo" },
      filter: "f",
      free: { page_size: 1 },
    });
    expect(callsIn(messages)[0].input).toEqual(written);
  });

  test("an error names the key that the model was shown", async () => {
    await expect(received(schema, {})).rejects.toThrow("/page_size: is required");
  });

  test("a key beside its own alias is refused", async () => {
    await expect(received(schema, { page_size: 1, "page[size]": 2 })).rejects.toThrow("only one of the two");
  });

  test("a zod schema gets its own keys too", async () => {
    expect(await received(z.strictObject({ $top: z.number() }), { top: 1 })).toEqual({ $top: 1 });
  });
});

describe("costly input", () => {
  const pattern = "^(\\w+\\s?)*$";
  const text = "a".repeat(40) + "!";

  test.each([
    [{ maxLength: 10, pattern }],
    [{ allOf: [{ pattern }, { maxLength: 10 }] }],
    [{ anyOf: [{ type: "string", maxLength: 10, pattern }, { type: "null" }] }],
  ])("text that is too long is refused for its size (%#)", async (a) => {
    await expect(received(object({ a }, { required: ["b"] }), { a: text })).rejects.toThrow(
      "more than 10 characters",
    );
  });

  test("10,000 items are refused for their number", async () => {
    const a = Array.from({ length: 10_000 }, (_, n) => ({ n }));
    await expect(received(object({ a: { maxItems: 10, uniqueItems: true } }), { a })).rejects.toThrow(
      "than 10 items",
    );
  });

  test("items are the same whatever the order of their keys", async () => {
    const a = [
      { x: 1, y: 2 },
      { y: 2, x: 1 },
    ];
    await expect(received(object({ a: { uniqueItems: true } }), { a })).rejects.toThrow("duplicate items");
  });

  test.each([
    ["JSON Schema", object({ a: { pattern } })],
    ["zod", z.object({ a: z.string().regex(new RegExp(pattern)) })],
  ])("a %s pattern that would run for hours is given up", async (_, schema) => {
    await expect(received(schema, { a: text })).rejects.toThrow(/did not run.*could not be checked/);
  });
});

describe("long numbers", () => {
  test.each([[object({ n: { type: "number" } })], [z.object({ n: z.number() })]])(
    "1e18 runs as a number (%#)",
    async (schema) => {
      expect(await echo(schema).runTools([call("a", "t", { n: 1e18 })])).toEqual([
        result("a", '{"n":1000000000000000000}'),
      ]);
    },
  );

  test.each([
    ["integer", "1000000000000000000"],
    ["number", "5.972168494074286e24"],
  ])(
    "a long %s that may have been rounded is asked for as a string, which then runs",
    async (type, digits) => {
      const schema = object({ n: { type } });
      await expect(received(schema, { n: Number(digits) })).rejects.toThrow("/n: is a number too long");
      expect(await received(schema, { n: digits })).toEqual({ n: Number(digits) });
    },
  );
});

describe("stop reasons", () => {
  test.each(BOTH_FORMS)("with %s, a call under an unknown stop reason does not run", async (_, run) => {
    const t = tool("t");
    const { result } = await play(run, [{ content: [call("a", "t")], stopReason: "server_timeout" }], {
      toolbox: createToolbox([t]),
    });
    expect(result).toMatchObject({ status: "max_tokens", stopReason: "server_timeout" });
    expect(t.run).not.toHaveBeenCalled();
  });

  test.each([
    ["tool_use", /^"ok"/],
    ["max_tokens", /did not run/],
    ["server_timeout", /did not run/],
  ])("a whole response brings its stop reason %s along", async (stopReason, told) => {
    const { client } = await endpoint([{ content: [call("a", "t")], stopReason }]);
    const response = await client.send(new ConverseCommand({ modelId: CLAUDE, messages: [user("Hi.")] }));
    const toolbox = createToolbox([tool("t")]);
    const message = {
      content: [{ type: "tool_use", id: "a", name: "t", input: {} }],
      stop_reason: stopReason,
    };
    expect(said((await runTools(response, () => "ok"))[0].toolResult)).toMatch(told);
    expect(said((await toolbox.runTools(response))[0].toolResult)).toMatch(told);
    expect((await toMessagesToolbox(toolbox).runTools(message))[0].content).toMatch(told);
  });
});
