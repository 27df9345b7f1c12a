// Keywords that take the place of Ajv's own.
import type { FuncKeywordDefinition } from "ajv";
import { isRecord } from "../../support/values.js";

/** Ajv's finds that 19.99 is no multiple of 0.01, and its tolerance lets wrong integers through. */
const multipleOf: FuncKeywordDefinition = {
  keyword: "multipleOf",
  type: "number",
  schemaType: "number",
  errors: false,
  error: { message: ({ schema }) => `must be a multiple of ${String(schema)}` },
  validate(unit: number, value: number) {
    if (Number.isInteger(unit)) return value % unit === 0;
    const units = value / unit;
    return Math.abs(units - Math.round(units)) <= Math.abs(units) * 4 * Number.EPSILON;
  },
};

/** Ajv's compares each pair of items, unless they are all scalars. */
const uniqueItems: FuncKeywordDefinition = {
  keyword: "uniqueItems",
  type: "array",
  schemaType: "boolean",
  errors: false,
  error: { message: "must NOT have duplicate items" },
  validate: (isWanted: boolean, items: unknown[]) =>
    !isWanted || new Set(items.map(canonicalJson)).size === items.length,
};

export const KEYWORDS = [multipleOf, uniqueItems];

function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) =>
    isRecord(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}
