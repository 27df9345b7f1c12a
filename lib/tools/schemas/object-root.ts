import {
  membersOf,
  referenced,
  requiredBy,
  schemasIn,
  typesOf,
  withRemark,
  type JsonSchema,
} from "../../support/json/json-schema.js";
import { omit } from "../../support/values.js";

const COMBINATORS = ["$ref", "allOf", "anyOf", "oneOf"];

/**
 * A normalised schema with one plain object at its root, as every family wants it. It may allow more than the original.
 * `undefined` if the root is no object.
 */
export function withObjectRoot(root: JsonSchema): JsonSchema | undefined {
  const { isObject, isMap, properties, required } = pool(root, root, new Map());
  if (!isObject) return undefined;
  if (!COMBINATORS.some((keyword) => keyword in root)) return { ...root, type: "object" };

  const { $defs, ...onlyRules } = omit(root, "$ref", "title", "description");
  const target = Object.keys(onlyRules).length === 0 ? referenced(root, root) : undefined;
  if (target) return withObjectRoot({ ...target, ...omit(root, "$ref"), $defs });

  // Claude refuses a combinator at the root, so the properties are pooled and the rule is told in words.
  const flat = {
    ...omit(root, ...COMBINATORS, "unevaluatedProperties"),
    type: "object",
    properties: mergeProperties(properties),
    required,
    ...(isMap && { additionalProperties: true }),
  };
  const choices = root.oneOf ?? root.anyOf;
  return choices ? withRemark(flat, `Must match one of: ${JSON.stringify(choices)}`) : flat;
}

type Property = [name: string, schema: unknown];

interface Pooled {
  isObject: boolean;
  /** Some part takes keys that it does not list, on purpose. */
  isMap: boolean;
  properties: Property[];
  required: string[];
}

/** Each schema is pooled once, however many ways lead to it. One that leads back to itself adds nothing there. */
function pool(schema: JsonSchema, root: JsonSchema, known: Map<JsonSchema, Pooled>): Pooled {
  const before = known.get(schema);
  if (before) return before;
  known.set(schema, { isObject: false, isMap: false, properties: [], required: [] });
  const poolEach = (list: unknown[]) => schemasIn(list.flat()).map((part) => pool(part, root, known));
  const musts = poolEach([referenced(schema, root), schema.allOf]);
  const choices = poolEach([schema.oneOf, schema.anyOf]);
  const parts = [...musts, ...choices];
  const inEveryChoice = (name: string) => choices.every(({ required }) => required.includes(name));
  const partsAreObjects =
    musts.some((part) => part.isObject) || (choices.length > 0 && choices.every((part) => part.isObject));
  const types = typesOf(schema);
  const properties = [
    ...Object.entries(membersOf(schema.properties)),
    ...parts.flatMap((part) => part.properties),
  ];
  const required = [
    ...requiredBy(schema),
    ...musts.flatMap((part) => part.required),
    ...(choices[0]?.required.filter(inEveryChoice) ?? []),
  ];
  const pooled = {
    isObject:
      types.length > 0 ? types.every((type) => type === "object") : "properties" in schema || partsAreObjects,
    isMap:
      Boolean(schema.additionalProperties || schema.patternProperties || schema.unevaluatedProperties) ||
      parts.some((part) => part.isMap),
    properties: [...new Set(properties)],
    required: [...new Set(required)],
  };
  known.set(schema, pooled);
  return pooled;
}

function mergeProperties(properties: Pooled["properties"]): Record<string, unknown> {
  const formsByName = new Map<string, Map<string, unknown>>();
  for (const [name, form] of properties) {
    const forms = formsByName.get(name) ?? new Map<string, unknown>();
    formsByName.set(name, forms.set(JSON.stringify(form), form));
  }
  const merged = [...formsByName].map(([name, forms]) => {
    const anyOf = [...forms.values()];
    return [name, anyOf.length === 1 ? anyOf[0] : { anyOf }] as const;
  });
  return Object.fromEntries(merged);
}
