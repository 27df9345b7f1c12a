import { isRecord } from "../../support/values.js";

type Check = (value: unknown) => boolean;

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];

const isString: Check = (value) => typeof value === "string";
const isType: Check = (value) => TYPES.includes(value as string);
const listOf = (check: Check) => (value: unknown) =>
  Array.isArray(value) && value.length > 0 && value.every(check);

const KEYWORDS: [names: string, check: Check][] = [
  ["title description default examples const deprecated readOnly writeOnly", () => true],
  [
    "minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems",
    Number.isFinite,
  ],
  ["type", (value) => isType(value) || listOf(isType)(value)],
  ["format", isString],
  ["enum", listOf(() => true)],
  ["required", (value) => Array.isArray(value) && value.every(isString)],
  ["items additionalProperties", surelyCompiles],
  ["anyOf oneOf allOf", listOf(surelyCompiles)],
  ["properties", (value) => isRecord(value) && Object.values(value).every(surelyCompiles)],
];
const CHECKS = new Map(
  KEYWORDS.flatMap(([names, check]) => names.split(" ").map((name) => [name, check] as const)),
);

/** Whether a 2020-12 schema has only common keywords, each with a value of the right kind. Most tools' schemas do. */
export function surelyCompiles(schema: unknown): boolean {
  if (!isRecord(schema)) return typeof schema === "boolean";
  return Object.entries(schema).every(([keyword, value]) => CHECKS.get(keyword)?.(value));
}
