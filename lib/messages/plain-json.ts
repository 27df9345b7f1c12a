import type { FormReader } from "./json-forms.js";

/** Deeper data, and so any cycle, is left to the walker. */
const MAX_DEPTH = 32;
const UNFIT = -1;

/**
 * Whether `JSON.stringify`, which is several times faster than the walker, gives the same text at a cost in
 * proportion to `maxChars`. That holds for most results.
 */
export function isSmallPlainData(value: unknown, maxChars: number, reader: FormReader): boolean {
  return roomAfter(value, maxChars, 0, reader) >= 0;
}

/** The room that is left at most once the value is written. It is negative for a value that is too long or not plain. */
function roomAfter(value: unknown, room: number, depth: number, reader: FormReader): number {
  if (typeof value === "string") return room - value.length - 2;
  if (typeof value === "number") return Number.isFinite(value) ? room - 1 : UNFIT;
  if (typeof value === "boolean" || value === null || value === undefined) return room - 1;
  if (typeof value !== "object" || depth === MAX_DEPTH) return UNFIT;
  if ("toJSON" in value) return isOrdinaryDate(value) ? room - 2 : UNFIT;

  let left = room - 2;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && left >= 0; index++) {
      left = roomAfter(value[index], left - 1, depth + 1, reader);
    }
    return left;
  }
  if (!isPlainRecord(value)) return UNFIT;
  for (const key of reader.keysOf(value)) {
    left = roomAfter(value[key], left - key.length - 3, depth + 1, reader);
    if (left < 0) break;
  }
  return left;
}

function isOrdinaryDate(value: object): boolean {
  return value instanceof Date && value.toJSON === Date.prototype.toJSON && !Number.isNaN(value.getTime());
}

/** A live thing that is made as a literal gives itself away by a method among its members, or by one of these symbols. */
function isPlainRecord(value: object): value is Record<string, unknown> {
  return (
    Object.getPrototypeOf(value) === Object.prototype &&
    !(Symbol.asyncIterator in value) &&
    !(Symbol.iterator in value)
  );
}
