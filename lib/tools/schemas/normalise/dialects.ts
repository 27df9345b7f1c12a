import { membersOf, requiredBy, typesOf, type JsonSchema } from "../../../support/json/json-schema.js";
import { isRecord, omit } from "../../../support/values.js";
import { asJavaScriptPattern } from "./patterns.js";

/** Each puts one older or foreign form into 2020-12's words, and leaves a schema that lacks it alone. */
const REWRITES: ((schema: JsonSchema) => JsonSchema)[] = [
  withoutEmptyKeywords,
  typeBoxTypes,
  tuples,
  (schema) => exclusiveFlag(schema, "exclusiveMinimum", "minimum"),
  (schema) => exclusiveFlag(schema, "exclusiveMaximum", "maximum"),
  requiredFlags,
  dependencies,
  foreignPatterns,
  nullable,
];

/** One schema's own keywords as 2020-12 has them. Its subschemas are left as they are. */
export function asDraft2020(schema: JsonSchema): JsonSchema {
  return REWRITES.reduce((rewritten, rewrite) => rewrite(rewritten), schema);
}

/** Go and Python write `"required": null` for a keyword that is not set. `$async` would make Ajv pass any input. */
function withoutEmptyKeywords(schema: JsonSchema): JsonSchema {
  const isEmpty = (keyword: string) =>
    schema[keyword] === undefined ||
    (schema[keyword] === null && keyword !== "default" && keyword !== "const");
  return omit(schema, "$async", ...Object.keys(schema).filter(isEmpty));
}

function typeBoxTypes(schema: JsonSchema): JsonSchema {
  const { type, source, flags = "" } = schema;
  if (type === "undefined" || type === "void") return { ...omit(schema, "type"), not: {} };
  if (type !== "RegExp") return schema;
  const modes = String(flags).replace(/[^ims]/g, "");
  const pattern = (modes && `(?${modes})`) + String(source);
  return { ...omit(schema, "source", "flags"), type: "string", pattern };
}

/** Up to 2019-09, a tuple is a list under `items`. */
function tuples(schema: JsonSchema): JsonSchema {
  const { items, additionalItems, ...rest } = schema;
  if (!Array.isArray(items)) return additionalItems === undefined ? schema : omit(schema, "additionalItems");
  return {
    ...rest,
    ...(items.length > 0 && { prefixItems: items }),
    ...(additionalItems !== undefined && { items: additionalItems }),
  };
}

/** In draft-04 and OpenAPI 3.0, `exclusiveMinimum: true` qualifies `minimum`. */
function exclusiveFlag(schema: JsonSchema, flag: string, bound: string): JsonSchema {
  if (typeof schema[flag] !== "boolean") return schema;
  if (!schema[flag] || schema[bound] === undefined) return omit(schema, flag);
  return { ...omit(schema, bound), [flag]: schema[bound] };
}

/** Draft-03 and OpenAPI's parameters say `required: true` on the property itself. */
function requiredFlags(given: JsonSchema): JsonSchema {
  const schema = typeof given.required === "boolean" ? omit(given, "required") : given;
  const flagged = Object.entries(membersOf(schema.properties))
    .filter(([, property]) => isRecord(property) && property.required === true)
    .map(([name]) => name);
  if (flagged.length === 0) return schema;
  return { ...schema, required: [...new Set([...requiredBy(schema), ...flagged])] };
}

/** Draft-07 has one keyword for what are now two. */
function dependencies(schema: JsonSchema): JsonSchema {
  if (!isRecord(schema.dependencies)) return schema;
  const rewritten = omit(schema, "dependencies");
  for (const [name, dependency] of Object.entries(schema.dependencies)) {
    const keyword = Array.isArray(dependency) ? "dependentRequired" : "dependentSchemas";
    rewritten[keyword] = { ...membersOf(rewritten[keyword]), [name]: dependency };
  }
  return rewritten;
}

function foreignPatterns(schema: JsonSchema): JsonSchema {
  const { pattern, patternProperties } = schema;
  const rewritten =
    typeof pattern === "string" ? { ...schema, pattern: asJavaScriptPattern(pattern) } : schema;
  if (!isRecord(patternProperties)) return rewritten;
  const entries = Object.entries(patternProperties).map(([key, value]) => [asJavaScriptPattern(key), value]);
  return { ...rewritten, patternProperties: Object.fromEntries(entries) };
}

const MAY_FORBID_NULL = ["$ref", "allOf", "anyOf", "oneOf", "not", "if", "const"];

/** OpenAPI 3.0's `nullable`. Generators put it beside `allOf`, `$ref` and `enum` too, and always mean "or null". */
function nullable(given: JsonSchema): JsonSchema {
  if (!("nullable" in given)) return given;
  const schema = omit(given, "nullable");
  if (given.nullable !== true) return schema;

  if (MAY_FORBID_NULL.some((keyword) => keyword in schema)) {
    const rules = omit(schema, "title", "description", "default");
    return { ...omit(schema, ...Object.keys(rules)), anyOf: [rules, { type: "null" }] };
  }
  if (schema.type) schema.type = [...new Set([...typesOf(schema), "null"])];
  if (Array.isArray(schema.enum)) schema.enum = [...new Set<unknown>([...(schema.enum as unknown[]), null])];
  return schema;
}
