import { types } from "node:util";
import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { fromBase64, isObject, isRecord, parseJson, setMember, toBase64 } from "../values.js";
import { invalidRequest } from "../errors/conversation-error.js";

/** Plain JSON under a format version. */
export interface Stored {
  version: number;
  [field: string]: unknown;
}

/** A history as JSON text, with its bytes. `parseMessages` reads it. */
export function stringifyMessages(messages: readonly Message[]): string {
  return JSON.stringify(toStored({ messages }, 1));
}

/** The history that `stringifyMessages` wrote. */
export function parseMessages(text: string): Message[] {
  const { messages } = fromStored<{ messages?: unknown }>(parseJson(text), "The text", 1);
  if (Array.isArray(messages)) return messages as Message[];
  throw invalidRequest("The text holds no messages. Write it with stringifyMessages.");
}

export function toStored(fields: object, version: number): Stored {
  return { version, ...(encode(fields) as object) };
}

/** Reads any version up to `newest`. */
export function fromStored<Fields>(stored: unknown, what: string, newest: number): Fields {
  const version = isRecord(stored) ? stored.version : undefined;
  if (typeof version === "number" && version >= 1 && version <= newest) return decode(stored) as Fields;
  const problem =
    version === undefined
      ? "has no format version: it is cut short, or converse-tools did not write it."
      : `has format version ${JSON.stringify(version)}, and this release reads up to ${newest}. Upgrade converse-tools.`;
  throw invalidRequest(`${what} ${problem}`);
}

// A key that starts with `$` gets a second one, so that a model's input cannot pose as a tag.
function encode(value: unknown): unknown {
  if (typeof value === "bigint") return { $bigint: value.toString() };
  if (Array.isArray(value)) return value.map(encode);
  if (!isRecord(value)) return value;
  if (types.isUint8Array(value)) return { $bytes: toBase64(value) };
  if (types.isMap(value)) return { $map: encode([...value]) };
  if (typeof value.toJSON === "function") return encode((value.toJSON as () => unknown)());
  const copy = {};
  for (const key of Object.keys(value))
    if (value[key] !== undefined) setMember(copy, key.startsWith("$") ? `$${key}` : key, encode(value[key]));
  return copy;
}

function decode(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(decode);
  if (!isRecord(value)) return value;
  if (typeof value.$bytes === "string") return fromBase64(value.$bytes);
  if (Array.isArray(value.$map)) return new Map(decode(value.$map) as [unknown, unknown][]);
  if (typeof value.$bigint === "string") return BigInt(value.$bigint);
  const copy = {};
  for (const key of Object.keys(value))
    setMember(copy, key.startsWith("$") ? key.slice(1) : key, decode(value[key]));
  return copy;
}

/** About the length of a value's stored form, as JSON. */
export function storedSizeOf(value: unknown): number {
  if (typeof value === "string") return value.length + 3;
  if (!isObject(value)) return 5;
  if (ArrayBuffer.isView(value)) return (4 * value.byteLength) / 3;
  let size = 2;
  if (Symbol.iterator in value) for (const inner of value as Iterable<unknown>) size += storedSizeOf(inner);
  else
    for (const key of Object.keys(value)) {
      const inner = (value as Record<string, unknown>)[key];
      if (inner !== undefined) size += key.length + 3 + storedSizeOf(inner);
    }
  return size;
}
