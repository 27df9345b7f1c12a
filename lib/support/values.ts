import { isDeepStrictEqual } from "node:util";

export function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return isObject(value) && !Array.isArray(value);
}

export function isName(value: unknown): boolean {
  return typeof value === "string" && value.trim() !== "";
}

/** Unlike assignment, this keeps a key named `__proto__` as data. */
export function setMember(record: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
}

// These run on every object of a history, where `Object.fromEntries` costs several times what a loop does.
export function mapValues<From, To>(record: Record<string, From>, change: (value: From, key: string) => To) {
  const changed: Record<string, To> = {};
  for (const key of Object.keys(record)) setMember(changed, key, change(record[key] as From, key));
  return changed;
}

export function omit<T extends object, Key extends keyof T>(record: T, ...keys: Key[]): Omit<T, Key> {
  // Not `delete`, which leaves an object that is slow to read and to spread.
  const kept = {};
  for (const key of Object.keys(record))
    if (!keys.includes(key as Key)) setMember(kept, key, record[key as Key]);
  return kept as Omit<T, Key>;
}

/** For spreading over defaults, which an `undefined` would otherwise take away. */
export function withoutUndefined<T extends object>(record: T): T {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)) as T;
}

/** `undefined` for text that is no JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function toBase64(bytes: ArrayBufferView): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
}

export function fromBase64(text: string): Uint8Array {
  return new Uint8Array(Buffer.from(text, "base64"));
}

/** Calls an observer, which can neither fail nor delay its caller. */
export function notify<Args extends unknown[]>(
  observer: ((...args: Args) => unknown) | undefined,
  ...args: Args
) {
  if (observer) void (async () => await observer(...args))().catch(() => {});
}

/** A copy of plain data for someone who might change it. Bytes are shared, since they can be large. */
export function deepCopy<T>(value: T): T {
  if (Array.isArray(value)) return value.map(deepCopy) as T;
  return isRecord(value) && !ArrayBuffer.isView(value) ? (mapValues(value, deepCopy) as T) : value;
}

const frozenCopies = new WeakMap<object, object>();

/** For data that never changes and is handed out again and again. It is copied once, and no one can change the copy. */
export function frozenCopy<T>(value: T): T {
  if (!isObject(value) || ArrayBuffer.isView(value)) return value;
  if (!frozenCopies.has(value)) {
    const copy = isRecord(value) ? mapValues(value, frozenCopy) : (value as unknown[]).map(frozenCopy);
    frozenCopies.set(value, Object.freeze(copy));
  }
  return frozenCopies.get(value) as T;
}

/** Comparing copies leaves prototypes out of it, which differ between a literal and a `structuredClone` under jest. */
export function isSameData(one: unknown, other: unknown): boolean {
  return one === other || isDeepStrictEqual(deepCopy(one), deepCopy(other));
}

/** A key from outside may be `constructor`. */
export function ownMember<Value>(record: Record<string, Value>, key: string): Value | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

/** The name of a built-in class, such as "Map", from whichever realm the value comes. */
export function tagOf(value: object): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/** Under jest, Node's own errors are not `instanceof Error`. */
export function isError(value: unknown): value is Error {
  if (!isObject(value)) return false;
  return value instanceof Error || /^(Error|DOMException)$/.test(tagOf(value));
}
