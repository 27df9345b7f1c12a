import {
  allPartsOf,
  mapSubschemas,
  membersOf,
  referenced,
  requiredBy,
  schemasIn,
  subschemasOf,
  typesOf,
  withRemark,
  type JsonSchema,
} from "../../support/json/json-schema.js";
import { omit } from "../../support/values.js";

/** Claude's limits on what one request may constrain. */
export const STRICT_LIMITS = { tools: 20, optionalProperties: 24 };

const UNENFORCEABLE =
  /^(minimum|maximum|exclusiveM(in|ax)imum|multipleOf|maxItems|uniqueItems|m(in|ax)Properties|dependentRequired)$/;
const INEXPRESSIBLE = [
  ...["patternProperties", "propertyNames", "dependentSchemas", "not", "if"],
  ...["prefixItems", "contains", "unevaluatedItems"],
];

/**
 * A schema as constrained decoding takes it: objects closed, and bounds moved into descriptions.
 * `undefined` if that would forbid values that the schema allows on purpose, as in a map or a recursive type.
 */
export function strictSchema(
  root: JsonSchema,
): { schema: JsonSchema; optionalProperties: number } | undefined {
  const parts = allPartsOf(root);
  if (!parts.every((part) => canBeClosed(part, root)) || isRecursive(root, root, new Map())) return undefined;
  const optionalProperties = parts.flatMap(optionalKeysOf).length;
  if (optionalProperties > STRICT_LIMITS.optionalProperties) return undefined;
  return { schema: restrict(root), optionalProperties };
}

function restrict(given: JsonSchema): JsonSchema {
  let schema = mapSubschemas(omit(given, "unevaluatedProperties", "discriminator"), restrict);
  if (schema.oneOf) schema = { ...omit(schema, "oneOf"), anyOf: schema.oneOf };
  if (describesObject(schema)) schema.additionalProperties = false;

  const bounds = Object.keys(schema).filter(
    (keyword) => UNENFORCEABLE.test(keyword) || (keyword === "minItems" && Number(schema.minItems) > 1),
  );
  if (bounds.length === 0) return schema;
  const remark = bounds.map((bound) => `${bound}: ${JSON.stringify(schema[bound])}`).join(", ");
  return withRemark(omit(schema, ...bounds), remark);
}

function canBeClosed(schema: JsonSchema, root: JsonSchema): boolean {
  if (INEXPRESSIBLE.some((keyword) => keyword in schema)) return false;
  // Two descriptions of one value, once closed, would each forbid the other's properties.
  const others = [schema.$ref, schema.anyOf, schema.oneOf, ...schemasIn(schema.allOf)].filter(Boolean);
  if (others.length > 0) return others.length === 1 && !describesObject(schema) && !schema.items;
  if (!describesObject(schema)) return true;

  const keys = new Set(Object.keys(membersOf(schema.properties)));
  const takesOthers = schema.additionalProperties ?? schema.unevaluatedProperties;
  const isFreeForm = keys.size === 0 && takesOthers === undefined && schema !== root;
  const needed = [...requiredBy(schema), ...Object.values(membersOf(schema.dependentRequired)).flat()];
  const needsOthers =
    needed.some((key) => !keys.has(key as string)) || Number(schema.minProperties) > keys.size;
  return !takesOthers && !isFreeForm && !needsOthers && !schema.enum && !schema.const;
}

function describesObject(schema: JsonSchema): boolean {
  return typesOf(schema).includes("object") || "properties" in schema || "required" in schema;
}

function optionalKeysOf(schema: JsonSchema): string[] {
  const required = new Set(requiredBy(schema));
  return Object.keys(membersOf(schema.properties)).filter((key) => !required.has(key));
}

/** `verdicts` holds `true` for a schema while it is being searched, so meeting it again is a cycle. */
function isRecursive(schema: JsonSchema, root: JsonSchema, verdicts: Map<JsonSchema, boolean>): boolean {
  const known = verdicts.get(schema);
  if (known !== undefined) return known;
  verdicts.set(schema, true);
  const inner = [referenced(schema, root), ...subschemasOf(schema)];
  const verdict = inner.some((other) => other && isRecursive(other, root, verdicts));
  verdicts.set(schema, verdict);
  return verdict;
}
