import { isObject } from "./values.js";

/** The name of a built-in class, such as "Map", from whichever realm the value comes. */
export function tagOf(value: object): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/** Under jest, Node's own errors are not `instanceof Error`. */
export function isError(value: unknown): value is Error {
  if (!isObject(value)) return false;
  return value instanceof Error || /^(Error|DOMException)$/.test(tagOf(value));
}
