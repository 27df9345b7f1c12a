import { tagOf } from "../values.js";
import { cutText } from "../cut-text.js";

/** The built-in classes whose items are data. What `map.values()` gives is only a view of them. */
export const COLLECTION = /^(Map|Set|(Map|Set|Array) Iterator|Headers|URLSearchParams|FormData)$/;

/**
 * What is at work in the process is no data, and its fields often lead to credentials. A kind is known by the methods
 * that it has, which holds across libraries and realms. The first row that fits names it.
 */
const KINDS: [name: string, ...methodSets: PropertyKey[][]][] = [
  ["a promise", ["then"]],
  ["an HTTP request or response", ["arrayBuffer", "json"], ["setHeader", "end"]],
  ["an HTTP agent", ["addRequest", "on"], ["dispatch", "on", "destroy"]],
  ["a server", ["listen", "close", "on"]],
  ["a socket", ["setNoDelay", "on"], ["send", "close", "addEventListener"]],
  ["a stream", ["pipe", "on"], ["getReader", "cancel"], ["getWriter", "abort"]],
  ["an open file", ["read", "close"]],
  ["a process", ["kill", "on"]],
  ["a timer or a handle", ["ref", "unref"]],
  ["an abort signal", ["throwIfAborted"]],
  ["a generator or an iterator", [Symbol.asyncIterator], [Symbol.iterator, "next"]],
  ["an observable", ["subscribe", "pipe"]],
];

/** Every live thing has one of these. */
export const TELLING_METHODS = KINDS.flatMap(([, ...methodSets]) =>
  methodSets.map(([first]) => first as PropertyKey),
);

const MAX_PATH_CHARS = 300;

export function liveKindOf(value: object): string | undefined {
  if (Array.isArray(value) || COLLECTION.test(tagOf(value))) return undefined;
  // `in` comes first, since a proxy may answer to any name or throw on one that it does not know.
  const has = (method: PropertyKey) => method in value && typeof Reflect.get(value, method) === "function";
  return KINDS.find(([, ...methodSets]) => methodSets.some((methods) => methods.every(has)))?.[0];
}

export function notData(path: string, kind: string): TypeError {
  return new TypeError(
    `${cutText(path, MAX_PATH_CHARS)} is ${kind}, which is not data. Await it, read it or collect it, and return only data, such as response.data.`,
  );
}
