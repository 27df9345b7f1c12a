import { types } from "node:util";
import { isError, isObject, tagOf } from "../values.js";
import { maskSecrets } from "../errors/secrets.js";
import { COLLECTION, liveKindOf, TELLING_METHODS } from "./live-things.js";

/** An array or an object, whose members are read only when they are reached. */
export class Container {
  constructor(
    readonly members: object,
    /** An array has none. */
    readonly keys?: string[],
    readonly size = (keys ?? (members as unknown[])).length,
  ) {}

  at(index: number): { key: string | number; member: unknown } {
    const key = this.keys?.[index] ?? index;
    return { key, member: (this.members as Record<string | number, unknown>)[key] };
  }
}

/** What a value is written as. Bytes stay as they are, so that only a part of them need be encoded. */
export type Form = Container | Uint8Array | string | number | boolean | null | undefined;

interface FormOptions {
  /** No more items than this are read from either end of a collection. */
  maxItems: number;
  /** Gives the text that stands for a live thing, or throws. */
  onLive: (kind: string) => string;
}

/** A form in which a value that is no object does not silently become `null`. */
export function leafForm(value: unknown): Form {
  switch (typeof value) {
    case "number":
      return Number.isFinite(value) ? value : String(value);
    case "bigint":
    case "symbol":
      return value.toString();
    case "function":
      return "[Function]";
    default:
      return value as Form;
  }
}

/** A form in which an object does not silently become `{}`. It throws what `toJSON` throws. */
export function objectForm(value: object, options: FormOptions, isSerialised = false): Form {
  // Most objects in a result are literals, and none of the checks below concerns them.
  if (isPlainRecord(value)) return record(value);
  if (Array.isArray(value) && (isSerialised || !hasToJson(value))) return new Container(value);

  // These come before `toJSON`, with which an HTTP client's error or response gives its request's headers.
  if (types.isUint8Array(value)) return value;
  if (isError(value)) return record({ name: value.name, message: maskSecrets(String(value.message)) });
  const kind = liveKindOf(value);
  if (kind) return options.onLive(kind);

  if (!isSerialised && hasToJson(value)) {
    const form = formOf(value.toJSON(), options, true);
    return form === null && types.isDate(value) ? "Invalid Date" : form;
  }
  const tag = tagOf(value);
  if (tag !== "Object") {
    if (types.isTypedArray(value)) return new Container(value);
    if (types.isAnyArrayBuffer(value)) return new Uint8Array(value);
    if (types.isDataView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    if (types.isRegExp(value)) return String(value);
    if (types.isBoxedPrimitive(value)) return formOf(value.valueOf(), options);
    if (COLLECTION.test(tag)) return new Container(itemsOf(value as Iterable<unknown>, options.maxItems));
  }
  const fields = record(value);
  if (fields.size > 0) return fields;
  return tag === "Object" ? publicGetters(value) : `[${tag}]`;
}

function formOf(value: unknown, options: FormOptions, isSerialised?: boolean): Form {
  return isObject(value) ? objectForm(value, options, isSerialised) : leafForm(value);
}

function hasToJson(value: object): value is { toJSON(): unknown } {
  return "toJSON" in value && typeof value.toJSON === "function";
}

const SPECIAL_KEYS = [...TELLING_METHODS, "toJSON", Symbol.toStringTag];

function isPlainRecord(value: object): boolean {
  return Object.getPrototypeOf(value) === Object.prototype && !SPECIAL_KEYS.some((key) => key in value);
}

/** Whether each part of a value is its own form, so that `JSON.stringify`, which is far quicker, writes the same. */
export function isPlainJson(value: unknown, levelsLeft: number): boolean {
  if (!isObject(value)) return value !== undefined && leafForm(value) === value;
  const isPlain = Array.isArray(value) ? !hasToJson(value) : isPlainRecord(value);
  return (
    isPlain && levelsLeft > 0 && Object.values(value).every((member) => isPlainJson(member, levelsLeft - 1))
  );
}

function record(members: object): Container {
  return new Container(members, Object.keys(members));
}

/** The items in the middle are left as holes. Of a collection of unknown size, only the start is read. */
function itemsOf(collection: Iterable<unknown> & { size?: number }, maxItems: number): unknown[] {
  const { size } = collection;
  const items: unknown[] = [];
  let index = 0;
  for (const item of collection) {
    if (index < maxItems || (size && index >= size - maxItems)) items[index] = item;
    else if (!size) return [...items, "[More items]"];
    index++;
  }
  return items;
}

/** An instance whose fields are private shows them through its class's getters, or at least its class. */
function publicGetters(instance: object): Form {
  const classes = prototypesOf(instance).slice(0, -1);
  if (classes.length === 0) return record(instance);
  const getters = classes
    .flatMap((prototype) => Object.entries(Object.getOwnPropertyDescriptors(prototype)))
    .filter(([, member]) => "get" in member)
    .map(([name]) => name);
  return getters.length > 0
    ? new Container(instance, [...new Set(getters)])
    : `[${instance.constructor.name}]`;
}

function prototypesOf(value: object): object[] {
  const prototype = Object.getPrototypeOf(value) as object | null;
  return prototype ? [prototype, ...prototypesOf(prototype)] : [];
}
