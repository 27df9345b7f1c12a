// Most tools have a schema of common keywords, and most input fits it. Saying yes to that needs no Ajv, which takes
// longer to load and compile than all the rest of a first step. Only Ajv ever says no.
import type { JsonSchema } from "../../support/json/json-schema.js";
import { isRecord } from "../../support/values.js";

interface Keyword {
  isWellFormed(given: unknown): boolean;
  /** `false` means only that it is not sure. */
  surelyHolds(given: unknown, value: unknown, schema: JsonSchema): boolean;
}

const TYPES = new Map<unknown, (value: unknown) => boolean>([
  ["object", isRecord],
  ["array", Array.isArray],
  ["string", (value) => typeof value === "string"],
  ["number", Number.isFinite],
  ["integer", Number.isInteger],
  ["boolean", (value) => typeof value === "boolean"],
  ["null", (value) => value === null],
]);

const isList = (given: unknown): given is unknown[] => Array.isArray(given) && given.length > 0;
const areSchemas = (given: unknown) => isList(given) && given.every(isPlain);

const NOTE: Keyword = { isWellFormed: () => true, surelyHolds: () => true };

function bound(holds: (value: unknown, limit: number) => boolean): Keyword {
  return { isWellFormed: Number.isFinite, surelyHolds: (limit: number, value) => holds(value, limit) };
}

const KEYWORDS: Record<string, Keyword> = {
  title: NOTE,
  description: NOTE,
  default: NOTE,
  examples: NOTE,
  type: {
    isWellFormed: (given) => TYPES.has(given) || (isList(given) && given.every((type) => TYPES.has(type))),
    surelyHolds: (given, value) => [given].flat().some((type) => TYPES.get(type)?.(value)),
  },
  const: { isWellFormed: () => true, surelyHolds: (given, value) => given === value },
  enum: { isWellFormed: isList, surelyHolds: (given: unknown[], value) => given.includes(value) },
  format: { isWellFormed: (given) => typeof given === "string", surelyHolds: () => false },
  minimum: bound((value, limit) => typeof value === "number" && value >= limit),
  maximum: bound((value, limit) => typeof value === "number" && value <= limit),
  exclusiveMinimum: bound((value, limit) => typeof value === "number" && value > limit),
  exclusiveMaximum: bound((value, limit) => typeof value === "number" && value < limit),
  // A character may take two units of a string's length.
  minLength: bound((value, limit) => typeof value === "string" && Math.ceil(value.length / 2) >= limit),
  maxLength: bound((value, limit) => typeof value === "string" && value.length <= limit),
  minItems: bound((value, limit) => Array.isArray(value) && value.length >= limit),
  maxItems: bound((value, limit) => Array.isArray(value) && value.length <= limit),
  items: {
    isWellFormed: isPlain,
    surelyHolds: (given, value) => Array.isArray(value) && value.every((item) => surelyFits(item, given)),
  },
  required: {
    isWellFormed: (given) => Array.isArray(given) && given.every((key) => typeof key === "string"),
    surelyHolds: (keys: string[], value) => isRecord(value) && keys.every((key) => Object.hasOwn(value, key)),
  },
  properties: {
    isWellFormed: (given) => isRecord(given) && Object.values(given).every(isPlain),
    surelyHolds: (given: JsonSchema, value) =>
      everyMember(value, (key, member) => !Object.hasOwn(given, key) || surelyFits(member, given[key])),
  },
  additionalProperties: {
    isWellFormed: isPlain,
    surelyHolds: (given, value, { properties = {} }) =>
      everyMember(
        value,
        (key, member) => Object.hasOwn(properties as object, key) || surelyFits(member, given),
      ),
  },
  anyOf: {
    isWellFormed: areSchemas,
    surelyHolds: (given: unknown[], value) => given.some((one) => surelyFits(value, one)),
  },
  allOf: {
    isWellFormed: areSchemas,
    surelyHolds: (given: unknown[], value) => given.every((one) => surelyFits(value, one)),
  },
  oneOf: { isWellFormed: areSchemas, surelyHolds: () => false },
};

/** Whether a normalised schema has only these keywords, each well formed. Such a schema is sure to compile. */
export function isPlain(schema: unknown): boolean {
  if (!isRecord(schema)) return typeof schema === "boolean";
  return Object.entries(schema).every(
    ([name, given]) => Object.hasOwn(KEYWORDS, name) && KEYWORDS[name]?.isWellFormed(given),
  );
}

/** For a plain schema. If this is `false`, the value may still fit. */
export function surelyFits(value: unknown, schema: unknown): boolean {
  if (!isRecord(schema)) return schema === true;
  return Object.entries(schema).every(([name, given]) => KEYWORDS[name]?.surelyHolds(given, value, schema));
}

function everyMember(value: unknown, holds: (key: string, member: unknown) => boolean): boolean {
  return isRecord(value) && Object.entries(value).every(([key, member]) => holds(key, member));
}
