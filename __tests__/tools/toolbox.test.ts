import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { createToolbox, defineTool, runTools } from "converse-tools";
import * as v from "valibot";
import { z } from "zod";
import * as mini from "zod/mini";
import { z as z3 } from "zod/v3";
import { call, delay, gate, never, result, said, tool } from "../support/helpers.js";

const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });
const echo = (inputSchema, rest = {}) =>
  createToolbox([defineTool({ name: "t", inputSchema, run: (input) => input, ...rest })]);
const sentSchema = (toolbox) => toolbox.toolConfig.tools[0].toolSpec.inputSchema.json;

describe("definitions", () => {
  test("toolConfig holds each tool, with no blank description, and is undefined for none", () => {
    const { toolConfig } = createToolbox([
      tool("a", undefined, { description: "Does a." }),
      tool("b", undefined, { description: "" }),
    ]);
    const inputSchema = { json: { type: "object" } };
    expect(toolConfig).toEqual({
      tools: [
        { toolSpec: { name: "a", description: "Does a.", inputSchema } },
        { toolSpec: { name: "b", inputSchema } },
      ],
    });
    expect(createToolbox([]).toolConfig).toBeUndefined();
  });

  test.each([
    [[tool("twin"), tool("twin")], /"twin" is defined twice/],
    [[tool("orders.find")], /"orders.find" has an illegal name/],
    [[tool("jobs__not_run")], /reserved/],
    [[tool("x".repeat(65))], /illegal name/],
    [[tool("list", undefined, { inputSchema: { type: "array" } })], /"list".*root/],
    [[tool("bare", undefined, { inputSchema: undefined })], /"bare".*no schema/],
    [[tool("short", undefined, { inputSchema: object({ id: "string" }) })], /"short".*where a schema should/],
    [
      [tool("refined", undefined, { inputSchema: object({ n: { "~refine": [] } }) })],
      /"refined".*refinement/,
    ],
    [[tool("mini", undefined, { inputSchema: mini.object({}) })], /"mini".*Use zod 4/],
    [[tool("old", undefined, { inputSchema: z3.object({}) })], /"old".*Use zod 4/],
    [[tool("date", undefined, { inputSchema: z.object({ at: z.date() }) })], /"date".*transform it/],
  ])("a wrong definition throws at once, naming the tool (%#)", (tools, message) => {
    expect(() => createToolbox(tools)).toThrow(message);
  });

  test("a schema that will not compile rejects before any tool of the turn runs, and only when it is needed", async () => {
    const good = tool("good");
    const toolbox = createToolbox([
      good,
      tool("bad", undefined, { inputSchema: object({ a: { type: "strng" } }) }),
    ]);
    const both = [call("a", "good"), call("b", "bad")];
    await expect(toolbox.runTools(both)).rejects.toThrow(/Tool "bad"/);
    await expect(runTools(both, toolbox.runTool)).rejects.toThrow(/Tool "bad"/);
    await expect(toolbox.compile()).rejects.toThrow(/Tool "bad"/);
    expect(good.run).not.toHaveBeenCalled();
    expect(await toolbox.runTools([call("a", "good")])).toEqual([result("a", '"ok"')]);
  });
});

describe("running", () => {
  test("its functions work destructured, with its options as defaults", async () => {
    const { runTool, runTools } = createToolbox([tool("who", (_, { context }) => context)], {
      context: "default",
    });
    expect(await runTool("who", {})).toBe("default");
    expect(await runTools([call("a", "who")], { context: undefined })).toEqual([result("a", '"default"')]);
    expect(await runTools([call("a", "who")], { context: "given" })).toEqual([result("a", '"given"')]);
  });

  test.each(["missing", "constructor", "__proto__"])("%s is an unknown tool", async (name) => {
    expect(await createToolbox([tool("t")]).runTools([call("a", name)])).toEqual([
      result("a", `Error: Unknown tool name: ${name}`, "error"),
    ]);
  });

  test("a sequential tool overlaps no other call, and a tool's own timeout wins", async () => {
    const log = [];
    const logged = async (_, { toolUseId }) => {
      log.push(`+${toolUseId}`);
      await delay(2);
      log.push("-");
    };
    const toolbox = createToolbox([
      tool("free", logged),
      tool("alone", logged, { sequential: true }),
      tool("slow", never, { timeoutMs: 5 }),
    ]);
    await toolbox.runTools([call("a", "free"), call("b", "free"), call("c", "alone"), call("d", "free")]);
    expect(log.join("")).toBe("+a+b--+c-+d-");
    expect(said((await toolbox.runTools([call("a", "slow")]))[0].toolResult)).toMatch(/after 5 ms/);
  });

  test.each([[true], [async () => true], [() => JSON.parse("{")]])(
    "a call that needs approval, or whose check throws, does not run (%#)",
    async (needsApproval) => {
      const pay = tool("pay", undefined, { needsApproval });
      expect((await createToolbox([pay]).runTools([call("a", "pay")]))[0].toolResult.status).toBe("error");
      expect(pay.run).not.toHaveBeenCalled();
    },
  );

  test("a tool does not start after its call has timed out in validation", async () => {
    const refined = gate();
    const late = tool("late", undefined, {
      timeoutMs: 5,
      inputSchema: z.object({}).refine(() => refined.opened),
    });
    await createToolbox([late]).runTools([call("a", "late")]);
    refined.open(true);
    await delay(20);
    expect(late.run).not.toHaveBeenCalled();
  });
});

describe("JSON Schema", () => {
  test("the error names each failing path and what is wanted", async () => {
    const schema = object(
      {
        n: { type: "integer", maximum: 5 },
        unit: { enum: ["c", "f"] },
        to: object({ mail: { type: "string", format: "email" } }),
      },
      { required: ["id", "constructor"], additionalProperties: false },
    );
    const error = await echo(schema)
      .runTool("t", { n: 9, unit: "k", to: { mail: "x" }, extra: 1 })
      .catch(String);
    for (const part of [
      "/id: is required",
      "/constructor: is required",
      "/n: must be <= 5",
      '["c","f"]',
      '/to/mail: must match format "email"',
      "/extra: is not allowed",
    ]) {
      expect(error).toContain(part);
    }
  });

  test("quoted values are converted, at any depth, and defaults are applied to a copy", async () => {
    const schema = object(
      {
        ids: { type: "array", items: { type: "integer" } },
        limit: { type: "integer" },
        filter: { $ref: "#/$defs/filter" },
        code: { type: ["string", "number"] },
        page: { default: 1 },
      },
      { $defs: { filter: object({ open: { anyOf: [{ type: "boolean" }, { type: "null" }] } }) } },
    );
    const input = Object.freeze({ ids: '[1,"2"]', limit: "5", filter: '{"open":"true"}', code: "7" });
    expect(await echo(schema).runTool("t", input)).toEqual({
      ids: [1, 2],
      limit: 5,
      filter: { open: true },
      code: "7",
      page: 1,
    });
  });

  test.each(["007", "", " 5", "5.5", "0x10", "1e3", "9007199254740993", "null", null, true])(
    "%p is not converted to an integer",
    async (n) => {
      await expect(echo(object({ n: { type: "integer" } })).runTool("t", { n })).rejects.toThrow(
        "/n: must be integer",
      );
    },
  );

  test.each([
    [
      "draft-07",
      {
        $schema: "http://json-schema.org/draft-07/schema#",
        ...object({ pair: { type: "array", items: [{ type: "string" }, { type: "number" }] } }),
      },
    ],
    [
      "2020-12",
      {
        $schema: "https://json-schema.org/draft/2020-12/schema",
        ...object({ pair: { type: "array", prefixItems: [{ type: "string" }, { type: "number" }] } }),
      },
    ],
  ])("%s tuples are checked", async (_, schema) => {
    const toolbox = echo(schema);
    expect(await toolbox.runTool("t", { pair: ["a", "1"] })).toEqual({ pair: ["a", 1] });
    await expect(toolbox.runTool("t", { pair: ["a", "b"] })).rejects.toThrow("/pair/1");
    expect(sentSchema(toolbox).properties.pair.prefixItems).toHaveLength(2);
  });

  test("real schemas compile: own keywords and formats, a shared $id, foreign escapes, prices", async () => {
    const schema = () =>
      object(
        {
          a: { type: "string", format: "sku", pattern: "^\\_", "x-order": 1 },
          price: { type: "number", multipleOf: 0.01 },
        },
        { $id: "same", $async: true },
      );
    for (const toolbox of [echo(schema()), echo(schema())]) {
      expect(await toolbox.runTool("t", { a: "_", price: 19.99 })).toEqual({ a: "_", price: 19.99 });
      await expect(toolbox.runTool("t", { a: "b" })).rejects.toThrow("/a");
    }
  });

  test.each(["[0.12345678901234567890123]", "[1e-400]", "[1234567890123450001]", '[{"to":"x","to":"y"}]'])(
    "%s is not converted, since parsing would lose part of it",
    async (list) => {
      const toolbox = echo(object({ list: { type: "array" } }));
      await expect(toolbox.runTool("t", { list })).rejects.toThrow("/list: must be array");
      expect(await toolbox.runTool("t", { list: '[1.50, 100, 0, -2e3, {"a:1": "\\""}]' })).toEqual({
        list: [1.5, 100, 0, -2000, { "a:1": '"' }],
      });
    },
  );

  test.each([
    [1048576, 1048577, false],
    [1048576, 2097152, true],
    [0.01, 1234567890.13, true],
    [0.01, 0.015, false],
  ])("with multipleOf %p, %p is valid: %p", async (multipleOf, n, isValid) => {
    const [{ toolResult }] = await echo(object({ n: { type: "number", multipleOf } })).runTools([
      call("a", "t", { n }),
    ]);
    expect(toolResult.status).toBe(isValid ? "success" : "error");
  });

  test("a null default that its own type forbids means only that the property is optional", async () => {
    const schema = object({
      a: { type: "string", default: null },
      b: { type: ["string", "null"], default: null },
    });
    expect(await echo(schema).runTool("t", {})).toEqual({ b: null });
  });

  test("deep input to a recursive union is judged, valid or not", async () => {
    const node = (op) => object({ op: { const: op }, args: { type: "array", items: { $ref: "#/$defs/e" } } });
    const toolbox = echo(
      object(
        { e: { $ref: "#/$defs/e" } },
        { $defs: { e: { anyOf: [{ type: "number" }, ...[..."+-*/"].map(node)] } } },
      ),
    );
    const tree = (leaf) => ({
      e: Array(30)
        .fill("/")
        .reduce((inner, op) => ({ op, args: [inner] }), leaf),
    });
    expect(await toolbox.runTool("t", tree("1"))).toEqual(tree(1));
    await expect(toolbox.runTool("t", tree("x"))).rejects.toThrow("must be number");
  });

  test("a reference into a root combinator still has its target in the flat form", () => {
    const sent = sentSchema(
      echo({ anyOf: [object({ a: { type: "string" } }), object({ b: { $ref: "#/anyOf/0/properties/a" } })] }),
    );
    expect(sent.properties.b).toEqual({ $ref: "#/$defs/a" });
    expect(sent.$defs).toEqual({ a: { type: "string" } });
  });

  test("a key named __proto__ stays data", async () => {
    const output = await echo(object({ n: { type: "number" } })).runTool(
      "t",
      JSON.parse('{"n":"1","__proto__":{"admin":true}}'),
    );
    expect(output.admin).toBeUndefined();
    expect(Object.keys(output)).toEqual(["n", "__proto__"]);
  });

  test("a strict tool is sent closed and without bounds, and still validated against them", async () => {
    const toolbox = echo(
      object({ n: { type: "integer", minimum: 1 }, maximum: { type: "array", minItems: 2 } }),
      { strict: true },
    );
    expect(toolbox.toolConfig.tools[0].toolSpec.strict).toBe(true);
    expect(sentSchema(toolbox)).toEqual(
      object(
        {
          n: { type: "integer", description: "minimum: 1" },
          maximum: { type: "array", description: "minItems: 2" },
        },
        { additionalProperties: false },
      ),
    );
    await expect(toolbox.runTool("t", { n: 0 })).rejects.toThrow("/n: must be >= 1");
  });

  test("strict is left off a map, a recursive type, and the tools past Claude's limits", () => {
    const strictOnes = (tools) =>
      createToolbox(tools).toolConfig.tools.filter(({ toolSpec }) => "strict" in toolSpec).length;
    const strict = (inputSchema, n = 0) => tool(`t${n}`, undefined, { strict: true, inputSchema });
    expect(
      strictOnes([strict(object({ tags: { type: "object", additionalProperties: { type: "string" } } }))]),
    ).toBe(0);
    expect(
      strictOnes([strict(object({ pay: object({ kind: {} }, { oneOf: [object({ card: {} })] }) }))]),
    ).toBe(0);
    expect(strictOnes([strict(object({ child: { $ref: "#" } }))])).toBe(0);
    expect(strictOnes(Array.from({ length: 25 }, (_, n) => strict(object({}), n)))).toBe(20);
    expect(strictOnes(Array.from({ length: 25 }, (_, n) => strict(object({ a: {}, b: {} }), n)))).toBe(12);
  });
});

describe("Standard Schema", () => {
  const zod = z.object({
    id: z.string().refine(async (id) => id !== "gone", "no such order"),
    tags: z.string().transform((text) => text.split(",")),
    limit: z.number().default(10),
  });
  const valibot = toStandardJsonSchema(
    v.object({
      id: v.pipe(v.string(), v.minLength(5, "no such order")),
      tags: v.pipe(
        v.string(),
        v.transform((text) => text.split(",")),
      ),
      limit: v.optional(v.number(), 10),
    }),
  );

  test.each([
    ["zod", zod],
    ["valibot", valibot],
  ])("%s gives the schema, transforms, defaults and checks", async (_, schema) => {
    const toolbox = echo(schema);
    expect(sentSchema(toolbox)).toMatchObject({
      type: "object",
      properties: { tags: { type: "string" } },
      required: ["id", "tags"],
    });
    expect(await toolbox.runTool("t", { id: "12345", tags: "a,b" })).toEqual({
      id: "12345",
      tags: ["a", "b"],
      limit: 10,
    });
    expect(await toolbox.runTool("t", { id: "12345", tags: "1", limit: "5" })).toEqual({
      id: "12345",
      tags: ["1"],
      limit: 5,
    });
    await expect(toolbox.runTool("t", { id: "gone", tags: "" })).rejects.toThrow("/id: no such order");
  });

  test("a union of objects is an object", async () => {
    const toolbox = echo(
      z.discriminatedUnion("by", [
        z.object({ by: z.literal("id"), id: z.number() }),
        z.object({ by: z.literal("name"), name: z.string() }),
      ]),
    );
    expect(sentSchema(toolbox)).toMatchObject({ type: "object", required: ["by"] });
    expect(await toolbox.runTool("t", { by: "id", id: "4" })).toEqual({ by: "id", id: 4 });
  });
});
