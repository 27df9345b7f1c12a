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
  const pooled = new Map<JsonSchema, Pooled>();
  const { isObject, required } = pool(root, root, pooled);
  if (!isObject) return undefined;
  if (!COMBINATORS.some((keyword) => keyword in root)) return { ...root, type: "object" };

  const { $defs, ...onlyRules } = omit(root, "$ref", "title", "description");
  const target = Object.keys(onlyRules).length === 0 ? referenced(root, root) : undefined;
  if (target) return withObjectRoot({ ...target, ...omit(root, "$ref"), $defs });

  // Claude refuses a combinator at the root, so the properties are pooled and the rule is told in words.
  const parts = [...pooled.keys()];
  const flat = {
    ...omit(root, ...COMBINATORS, "unevaluatedProperties"),
    type: "object",
    properties: mergeProperties(parts),
    required: [...required],
    ...(parts.some(isMap) && { additionalProperties: true }),
  };
  const choices = root.oneOf ?? root.anyOf;
  return choices ? withRemark(flat, `Must match one of: ${JSON.stringify(choices)}`) : flat;
}

interface Pooled {
  isObject: boolean;
  required: Set<string>;
}

/** Each schema is pooled once, however many ways lead to it. One that leads back to itself adds nothing there. */
function pool(schema: JsonSchema, root: JsonSchema, known: Map<JsonSchema, Pooled>): Pooled {
  const before = known.get(schema);
  if (before) return before;
  known.set(schema, { isObject: false, required: new Set() });
  const poolEach = (list: unknown[]) => schemasIn(list.flat()).map((part) => pool(part, root, known));
  const musts = poolEach([referenced(schema, root), schema.allOf]);
  const choices = poolEach([schema.oneOf, schema.anyOf]);
  const inEveryChoice = (name: string) => choices.every(({ required }) => required.has(name));
  const partsAreObjects =
    musts.some((part) => part.isObject) || (choices.length > 0 && choices.every((part) => part.isObject));
  const types = typesOf(schema);
  const required = [
    ...requiredBy(schema),
    ...musts.flatMap((part) => [...part.required]),
    ...[...(choices[0]?.required ?? [])].filter(inEveryChoice),
  ];
  const pooled = {
    isObject:
      types.length > 0 ? types.every((type) => type === "object") : "properties" in schema || partsAreObjects,
    required: new Set(required),
  };
  known.set(schema, pooled);
  return pooled;
}

/** It takes keys that it does not list, on purpose. */
function isMap(schema: JsonSchema): boolean {
  return Boolean(schema.additionalProperties || schema.patternProperties || schema.unevaluatedProperties);
}

function mergeProperties(parts: JsonSchema[]): Record<string, unknown> {
  const formsByName = new Map<string, Map<string, unknown>>();
  for (const [name, form] of parts.flatMap((part) => Object.entries(membersOf(part.properties)))) {
    const forms = formsByName.get(name) ?? new Map<string, unknown>();
    formsByName.set(name, forms.set(JSON.stringify(form), form));
  }
  const merged = [...formsByName].map(([name, forms]) => {
    const anyOf = [...forms.values()];
    return [name, anyOf.length === 1 ? anyOf[0] : { anyOf }] as const;
  });
  return Object.fromEntries(merged);
}
