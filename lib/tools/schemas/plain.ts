// Most tools have a schema of common keywords, and most input fits it. Saying yes to that needs no Ajv, which takes
// longer to load and compile than all the rest of a first step. Only Ajv ever says no.
import { referenced, type JsonSchema } from "../../support/json/json-schema.js";
import { isRecord, ownMember } from "../../support/values.js";
import { toRegExp } from "./normalise/patterns.js";

interface Keyword {
  isWellFormed(given: unknown, root: JsonSchema): boolean;
  /** `false` means only that it is not sure. Without this, a value that meets the keyword is left to Ajv. */
  surelyHolds?(given: unknown, value: unknown, schema: JsonSchema): boolean;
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
const areSchemas = (given: unknown, root: JsonSchema) =>
  isList(given) && given.every((one) => isPlain(one, root));
const areNamedSchemas = (given: unknown, root: JsonSchema) =>
  isRecord(given) && Object.values(given).every((one) => isPlain(one, root));

/** Ajv compiles a definition inside the one that refers to it, so a long chain of them overflows its stack. */
const MAX_DEFINITIONS = 50;

/** What checks nothing. Ajv still searches an object in it for ids, which may clash. */
const NOTE: Keyword = {
  isWellFormed: (given) => !isRecord(given) || !JSON.stringify(given).includes('"$'),
  surelyHolds: () => true,
};
const NOTE_NAME =
  /^(title|description|default|examples?|deprecated|(read|write)Only|discriminator|\$comment|x-.*)$/;

function bound(holds: (value: unknown, limit: number) => boolean): Keyword {
  return { isWellFormed: Number.isFinite, surelyHolds: (limit: number, value) => holds(value, limit) };
}

const KEYWORDS: Record<string, Keyword> = {
  type: {
    isWellFormed: (given) => TYPES.has(given) || (isList(given) && given.every((type) => TYPES.has(type))),
    surelyHolds: (given, value) => [given].flat().some((type) => TYPES.get(type)?.(value)),
  },
  const: { isWellFormed: () => true, surelyHolds: (given, value) => given === value },
  enum: { isWellFormed: isList, surelyHolds: (given: unknown[], value) => given.includes(value) },
  format: { isWellFormed: (given) => typeof given === "string" },
  pattern: { isWellFormed: isPattern },
  multipleOf: { isWellFormed: Number.isFinite },
  uniqueItems: { isWellFormed: (given) => typeof given === "boolean" },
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
    isWellFormed: areNamedSchemas,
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
  oneOf: { isWellFormed: areSchemas },
  prefixItems: { isWellFormed: areSchemas },
  not: { isWellFormed: isPlain },
  propertyNames: { isWellFormed: isPlain },
  $ref: { isWellFormed: isReference },
  $defs: {
    isWellFormed: (given: object, root) =>
      areNamedSchemas(given, root) && Object.keys(given).length <= MAX_DEFINITIONS,
    surelyHolds: () => true,
  },
};

function keywordNamed(name: string): Keyword | undefined {
  return ownMember(KEYWORDS, name) ?? (NOTE_NAME.test(name) ? NOTE : undefined);
}

/** Whether a normalised schema has only these keywords, each well formed. Such a schema is sure to compile. */
export function isPlain(schema: unknown, root = schema as JsonSchema): boolean {
  if (!isRecord(schema)) return typeof schema === "boolean";
  return Object.entries(schema).every(([name, given]) => keywordNamed(name)?.isWellFormed(given, root));
}

/** For a plain schema. If this is `false`, the value may still fit. */
export function surelyFits(value: unknown, schema: unknown): boolean {
  if (!isRecord(schema)) return schema === true;
  return Object.entries(schema).every(([name, given]) =>
    keywordNamed(name)?.surelyHolds?.(given, value, schema),
  );
}

function isPattern(given: unknown): boolean {
  try {
    return typeof given === "string" && Boolean(toRegExp(given));
  } catch {
    return false;
  }
}

/** A reference to another reference may go round in a circle. */
function isReference($ref: unknown, root: JsonSchema): boolean {
  const target = /^#(\/\$defs\/[\w.-]+)?$/.test(String($ref)) && referenced({ $ref }, root);
  return isRecord(target) && !("$ref" in target);
}

function everyMember(value: unknown, holds: (key: string, member: unknown) => boolean): boolean {
  return isRecord(value) && Object.entries(value).every(([key, member]) => holds(key, member));
}
