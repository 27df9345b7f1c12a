// Seeded, and judged by a stock Ajv.
import { Ajv2020 } from "ajv/dist/2020.js";
import { createToolbox } from "converse-tools";
import fc from "fast-check";

const seed = Number(process.env.SEED ?? 20261231);
const numRuns = Number(process.env.SCHEMA_RUNS ?? 60);
const { array, constant, constantFrom, oneof, record, tuple } = fc;

const key = constantFrom("a", "b", "c");
const scalar = constantFrom(null, true, 0, 1, 7, 2.5, "", "a", "abc", "7", "true");
const anyValue = oneof(scalar, array(scalar, { maxLength: 2 }), fc.dictionary(key, scalar));
const mapped = (members, pick) =>
  Object.fromEntries(Object.entries(members).map(([name, member]) => [name, pick(member)]));

/** Each case is a schema, with a sample that was built to fit it and has only listed properties. */
const { root } = fc.letrec((tie) => {
  const members = fc.dictionary(key, tuple(tie("part"), constantFrom("required", "given", "left out")));
  const objectOf = (members, rest = {}) => {
    const names = (...kinds) => Object.keys(members).filter((name) => kinds.includes(members[name][1]));
    return {
      schema: {
        type: "object",
        properties: mapped(members, ([part]) => part.schema),
        required: names("required"),
        ...rest,
      },
      sample: Object.fromEntries(names("required", "given").map((name) => [name, members[name][0].sample])),
    };
  };
  const rules = constantFrom(
    {},
    {},
    { additionalProperties: false },
    { maxProperties: 2 },
    { dependentRequired: { a: ["b"] } },
  );
  // Choices between objects are told apart by a tag, so that a sample fits its own choice or none.
  const tagged = ({ schema }, kind) => ({
    ...schema,
    properties: { ...schema.properties, kind: { const: kind } },
  });
  const combined = (of) =>
    tuple(constantFrom("allOf", "anyOf", "oneOf"), of, of).map(([keyword, first, second]) => {
      if (of !== object)
        return { schema: { [keyword]: [first.schema, second.schema] }, sample: first.sample };
      if (keyword === "allOf")
        return {
          schema: { allOf: [first.schema, second.schema] },
          sample: { ...first.sample, ...second.sample },
        };
      return {
        schema: { [keyword]: [tagged(first, 1), tagged(second, 2)] },
        sample: { ...first.sample, kind: 1 },
      };
    });
  const object = tuple(members, rules).map(([members, rest]) => objectOf(members, rest));
  const leaf = constantFrom(
    { schema: { type: "string", maxLength: 2 }, sample: "a" },
    { schema: { type: "string", pattern: "^a" }, sample: "abc" },
    { schema: { type: "integer", minimum: 1 }, sample: 7 },
    { schema: { type: ["number", "null"], exclusiveMaximum: 3 }, sample: 2.5 },
    { schema: { type: "boolean" }, sample: true },
    { schema: { enum: ["a", 1] }, sample: 1 },
    { schema: { $ref: "#/$defs/shared" }, sample: { a: "x" } },
    { schema: { type: "object", additionalProperties: { type: "number" } }, sample: { b: 1 } },
  );
  const list = tuple(tie("part"), constantFrom("items", "prefixItems"), fc.boolean()).map(
    ([part, keyword, uniqueItems]) => ({
      schema: { type: "array", uniqueItems, [keyword]: keyword === "items" ? part.schema : [part.schema] },
      sample: [part.sample],
    }),
  );
  const bare = oneof(
    { maxDepth: 2, depthIdentifier: "part" },
    leaf,
    leaf,
    leaf,
    list,
    object,
    combined(object),
    combined(leaf),
  );
  const part = tuple(bare, oneof(constant({}), record({ default: anyValue }))).map(
    ([{ schema, sample }, rest]) => ({
      schema: { ...schema, ...rest },
      sample,
    }),
  );
  return { part, root: oneof(object, object, combined(object)) };
});

const $defs = {
  shared: { type: "object", properties: { a: { type: "string" }, b: { type: "integer", default: 1 } } },
};
const stock = new Ajv2020({ strict: false, code: { optimize: false } });

test(
  "whatever runs is valid, valid input always runs, and the form that is sent accepts valid input",
  async () => {
    const seen = { ran: 0, refused: 0, strict: 0 };
    const inputs = array(fc.dictionary(key, anyValue), { minLength: 4, maxLength: 4 });
    const property = fc.asyncProperty(root, inputs, async ({ schema, sample }, others) => {
      const inputSchema = { ...schema, $defs };
      const isValid = stock.compile(inputSchema);
      const [loose, strict] = [false, true].map((strict) =>
        createToolbox([{ name: "t", inputSchema, strict, run: (input) => input }]),
      );

      for (const input of [sample, ...others, ...others.map((other) => ({ ...other, ...sample }))]) {
        const got = await loose
          .runTool("t", input)
          .catch((error) => expect(error.message).toMatch(/input is invalid/));
        seen[got ? "ran" : "refused"]++;
        if (got) expect(isValid(got)).toBe(true);
        if (isValid(input)) expect(got).toMatchObject(input);
      }

      for (const { toolConfig } of isValid(sample) ? [loose, strict] : []) {
        const { toolSpec } = toolConfig.tools[0];
        if (toolSpec.strict) seen.strict++;
        expect(stock.validate(toolSpec.inputSchema.json, sample)).toBe(true);
      }
    });
    await fc.assert(property, { seed, numRuns });
    for (const count of Object.values(seen)) expect(count).toBeGreaterThan(numRuns / 10);
  },
  60_000 + numRuns * 50,
);
