import { isObject, isRecord, mapValues, parseJson } from "../values.js";

const MAX_DEPTH = 100;

export const UNUSABLE_INPUT = `its input was cut short, was no JSON object, or was nested over ${MAX_DEPTH} levels deep`;

export const TOO_LONG =
  "a number too long to hold exactly. Send it as a string; if that is refused too, the tool cannot take it";

/** A deep copy of a call's input as plain JSON, or `undefined` if it is no object or is nested too deep. */
export function copyInput(input: unknown): Record<string, unknown> | undefined {
  return isRecord(input) && !isTooDeep(input) ? (copyJson(input) as Record<string, unknown>) : undefined;
}

export function isTooDeep(value: unknown, levelsLeft = MAX_DEPTH): boolean {
  if (!isObject(value)) return false;
  return levelsLeft === 0 || Object.values(value).some((inner) => isTooDeep(inner, levelsLeft - 1));
}

// From Node 22 on, the SDK reads long numbers as bigints or `NumericValue`s. Schemas and streams know neither.
export function copyJson(value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  if (Array.isArray(value)) return value.map(copyJson);
  if (!isRecord(value)) return value;
  if (typeof value.toJSON === "function") return copyJson((value.toJSON as () => unknown)());
  const isDecimal =
    value.type === "bigDecimal" && Object.getPrototypeOf(Object.getPrototypeOf(value) ?? {}) !== null;
  return isDecimal ? Number(value.string) : mapValues(value, copyJson);
}

export function hasRoundedInteger(value: unknown): boolean {
  if (isObject(value)) return Object.values(value).some(hasRoundedInteger);
  return mayBeRounded(value, { isQuantity: false });
}

/**
 * Whether parsing may have changed a number's digits, as it does to the id 9007199254740993.
 * Past 2^53 only a magnitude such as 6.022e23 is trusted: a long id all but never rounds to one. Below 1e21, where ids
 * such as 1000000000000000001 do, the schema must also say that it is a quantity.
 */
export function mayBeRounded(value: unknown, { isQuantity }: { isQuantity: boolean }): boolean {
  const size = typeof value === "number" || typeof value === "bigint" ? Math.abs(Number(value)) : 0;
  if (size <= Number.MAX_SAFE_INTEGER) return false;
  const isMagnitude = size !== Infinity && Number(size.toPrecision(10)) === size;
  return !isMagnitude || (size < 1e21 && !isQuantity);
}

/**
 * The call that a gateway's input `{ name, input }` stands for. Input with any other key stands for none, since those
 * may be the inner tool's own, and it would run without them.
 */
export function innerCallIn(outer: unknown): { name: string; input: Record<string, unknown> } | undefined {
  if (!isRecord(outer)) return undefined;
  const { name, input: given = {}, ...rest } = outer;
  // Models often write an object that has no schema as JSON text.
  const input = typeof given === "string" ? parseJson(given) : given;
  return typeof name === "string" && isRecord(input) && Object.keys(rest).length === 0
    ? { name, input }
    : undefined;
}
