import { types } from "node:util";
import { isError, tagOf } from "../support/built-ins.js";
import { isCollectionIterator, liveKindOf, type LiveKind } from "./live-things.js";

/** An array or an object. Its members are read only when they are reached. */
export interface Container {
  type: "container";
  members: object;
  /** An array has none. */
  keys: string[] | undefined;
  size: number;
}

/** What a value is written as. Long text and bytes stay as they are, so that only a part need be encoded. */
export type Form =
  | Container
  | { type: "literal"; json: string }
  | { type: "string"; text: string }
  | { type: "bytes"; bytes: Uint8Array }
  | { type: "error"; error: Error }
  | { type: "live"; kind: LiveKind }
  | { type: "absent" };

/** Listing keys takes as long as there are keys, so a list longer than this is made only once. */
const MANY_KEYS = 1000;

const string = (text: string): Form => ({ type: "string", text });
const literal = (json: string): Form => ({ type: "literal", json });

function list(members: ArrayLike<unknown>): Form {
  return { type: "container", members, keys: undefined, size: members.length };
}

function bytes({ buffer, byteOffset, byteLength }: ArrayBufferView): Form {
  return { type: "bytes", bytes: new Uint8Array(buffer, byteOffset, byteLength) };
}

/** Gives values their forms, such that none silently becomes `null` or `{}`. It serves one text of `maxChars`. */
export class FormReader {
  readonly #maxChars: number;
  #longKeyLists: WeakMap<object, string[]> | undefined;
  #collections: WeakMap<object, unknown[]> | undefined;
  #itemsRead = 0;

  constructor(maxChars: number) {
    this.#maxChars = maxChars;
  }

  /** Each walk over a value may read as many items as can show in the text. */
  startWalk(): void {
    this.#itemsRead = 0;
  }

  /** It throws what a getter or `toJSON` throws. */
  formOf(value: unknown, key: string | number): Form {
    // These come before `toJSON`, with which an HTTP client's error or response gives its request's headers.
    return specialForm(value) ?? this.#serialisedForm(value, key);
  }

  keysOf(record: object): string[] {
    const keys = this.#longKeyLists?.get(record) ?? Object.keys(record);
    if (keys.length > MANY_KEYS) (this.#longKeyLists ??= new WeakMap()).set(record, keys);
    return keys;
  }

  #serialisedForm(value: unknown, key: string | number): Form {
    const toJSON = (value as { toJSON?: unknown } | null | undefined)?.toJSON;
    if (typeof toJSON !== "function") return this.#ordinaryForm(value);
    const serialised: unknown = toJSON.call(value, String(key));
    if (serialised === null && types.isDate(value)) return string("Invalid Date");
    return specialForm(serialised) ?? this.#ordinaryForm(serialised);
  }

  #ordinaryForm(value: unknown): Form {
    switch (typeof value) {
      case "string":
        return string(value);
      case "number":
        return Number.isFinite(value) ? literal(String(value)) : string(String(value));
      case "boolean":
        return literal(String(value));
      case "bigint":
      case "symbol":
        return string(value.toString());
      case "function":
        return string("[Function]");
      case "object":
        return value === null ? literal("null") : this.#objectForm(value);
      default:
        return { type: "absent" };
    }
  }

  #objectForm(value: object): Form {
    if (Array.isArray(value) || types.isTypedArray(value)) return list(value);
    if (isRawJson(value)) return literal(value.rawJSON);
    const tag = tagOf(value);
    if (tag !== "Object") {
      if (types.isAnyArrayBuffer(value)) return bytes(new Uint8Array(value));
      if (types.isDataView(value)) return bytes(value);
      if (types.isRegExp(value)) return string(String(value));
      if (types.isBoxedPrimitive(value)) return this.#ordinaryForm(value.valueOf());
      if (isCollection(value)) return list(this.#itemsOf(value));
    }
    const keys = this.keysOf(value);
    if (keys.length > 0) return record(value, keys);
    return tag === "Object" ? publicGetters(value) : string(`[${tag}]`);
  }

  /** They are kept, since an iterator gives its items only once. */
  #itemsOf(collection: Iterable<unknown>): unknown[] {
    this.#collections ??= new WeakMap();
    let items = this.#collections.get(collection);
    if (!items) {
      const isSized = types.isMap(collection) || types.isSet(collection);
      items = isSized ? this.#itemsAtBothEnds(collection) : this.#firstItems(collection);
      this.#collections.set(collection, items);
    }
    return items;
  }

  /** The items that no text of this length can reach are left as holes. */
  #itemsAtBothEnds(collection: Iterable<unknown> & { size: number }): unknown[] {
    const items: unknown[] = [];
    const startOfEnd = collection.size - this.#maxChars;
    let index = 0;
    for (const item of collection) {
      if (index < this.#maxChars || index >= startOfEnd) items[index] = item;
      index++;
    }
    return items;
  }

  /** A collection of unknown size might never end. */
  #firstItems(collection: Iterable<unknown>): unknown[] {
    const items: unknown[] = [];
    for (const item of collection) {
      if (this.#itemsRead++ > this.#maxChars) return [...items, "[More items]"];
      items.push(item);
    }
    return items;
  }
}

function record(members: object, keys: string[]): Form {
  return { type: "container", members, keys, size: keys.length };
}

function specialForm(value: unknown): Form | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  if (types.isUint8Array(value)) return { type: "bytes", bytes: value };
  if (isError(value)) return { type: "error", error: value };
  const kind = liveKindOf(value);
  return kind && { type: "live", kind };
}

/** What `JSON.rawJSON` makes, from Node 21 on. */
function isRawJson(value: object): value is { rawJSON: string } {
  return "rawJSON" in value && (JSON as { isRawJSON?(value: object): boolean }).isRawJSON?.(value) === true;
}

/** Maps, sets, headers and their like. */
function isCollection(value: object): value is Iterable<unknown> {
  return Symbol.iterator in value && ("entries" in value || isCollectionIterator(value));
}

/** An instance whose fields are private shows them through its class's getters, or at least its class. */
function publicGetters(instance: object): Form {
  const prototype = Object.getPrototypeOf(instance) as object | null;
  if (!prototype || !Object.getPrototypeOf(prototype)) return record(instance, []);
  const getters = Object.entries(Object.getOwnPropertyDescriptors(prototype))
    .filter(([, member]) => "get" in member)
    .map(([name]) => name);
  return getters.length > 0 ? record(instance, getters) : string(`[${instance.constructor.name}]`);
}
