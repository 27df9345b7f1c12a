import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { isPlain, surelyFits } from "../../lib/tools/schemas/plain.js";

const key = fc.constantFrom("a", "b", "constructor");
const scalar = fc.constantFrom(null, true, 0, 1, 1.5, 3, "", "a", "ab", "😀", "😀😀", "abc");
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    scalar,
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(key, tie("value")),
  ),
}));
const type = fc.constantFrom("object", "array", "string", "number", "integer", "boolean", "null");
const BOUNDS = [
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
];
const one = (name, given) => given.map((argument) => ({ [name]: argument }));
const { schema } = fc.letrec((tie) => ({
  keyword: fc.oneof(
    { maxDepth: 3 },
    one("type", fc.oneof(type, fc.uniqueArray(type, { maxLength: 2 }))),
    one("const", value),
    one("enum", fc.array(scalar, { maxLength: 3 })),
    one("required", fc.uniqueArray(key)),
    fc.constantFrom(...BOUNDS).chain((name) => one(name, fc.constantFrom(0, 1, 2, "2"))),
    fc
      .constantFrom("pattern", "multipleOf", "uniqueItems", "x-note", "deprecated")
      .chain((name) => one(name, value)),
    fc.constantFrom("items", "items", "not", "propertyNames").chain((name) => one(name, tie("schema"))),
    one("$ref", fc.constantFrom("#", "#/$defs/a", "#/$defs/b", "#/$defs/constructor", "#/properties", "a")),
    one("$defs", fc.dictionary(key, tie("schema"))),
    one("properties", fc.dictionary(key, tie("schema"))),
    one("additionalProperties", tie("schema")),
    fc
      .constantFrom("anyOf", "allOf", "oneOf", "prefixItems")
      .chain((name) => one(name, fc.array(tie("schema"), { maxLength: 2 }))),
  ),
  schema: fc.oneof(
    fc.boolean(),
    fc.array(tie("keyword"), { minLength: 1, maxLength: 2 }).map((all) => Object.assign({}, ...all)),
  ),
}));

test("a plain schema compiles, and what surely fits it is valid by a stock Ajv", () => {
  const ajv = new Ajv2020({ strict: false, ownProperties: true, validateSchema: false });
  let accepted = 0;
  const property = fc.property(
    schema.filter((given) => given !== true && isPlain(given)),
    fc.array(value, { minLength: 20, maxLength: 20 }),
    (given, values) => {
      const validate = ajv.compile(given);
      const fitting = values.filter((input) => surelyFits(input, given));
      accepted += fitting.length;
      return fitting.every((input) => validate(input));
    },
  );
  fc.assert(property, { seed: 14, numRuns: 500 });
  expect(accepted).toBeGreaterThan(300);
});

test("a schema with references and patterns is known to be usable without Ajv, and a broken one is not", () => {
  const withId = (id, $defs = { id: { type: "string", pattern: "^a" } }) => ({ properties: { id }, $defs });
  const id = { $ref: "#/$defs/id" };
  const chain = Array.from({ length: 500 }, (_, at) => [
    `d${at}`,
    { items: { $ref: `#/$defs/d${(at + 1) % 500}` } },
  ]);
  expect(isPlain(withId(id))).toBe(true);
  const broken = [
    withId({ $ref: "#/$defs/other" }),
    withId(id, { id }),
    withId(id, { id: { pattern: "(" } }),
    withId(id, { id: { "x-note": { $anchor: "not one" } } }),
    withId({ $ref: "#/$defs/d0" }, Object.fromEntries(chain)),
  ];
  expect(broken.filter((given) => isPlain(given))).toEqual([]);
});
