import { FormReader } from "./json-forms.js";
import { JsonWalker } from "./json-walker.js";
import { isSmallPlainData } from "./plain-json.js";

export { describeError } from "./describe-error.js";

/**
 * The whole JSON text of a value, in which nothing silently becomes `null` or `{}` and a live thing is only named.
 * It throws what a getter or `toJSON` throws. What a tool gives back goes through `DataWriter` instead.
 */
export function toJsonText(value: unknown): string {
  const reader = new FormReader(Infinity);
  if (isSmallPlainData(value, Infinity, reader)) return JSON.stringify(value ?? null);
  const walker = new JsonWalker({
    from: "start",
    maxChars: Infinity,
    reader,
    onLive: (_, kind) => `[${kind.name}]`,
  });
  return walker.walk({ value, key: "", parent: undefined }).text;
}
