import { createHash, type Hash } from "node:crypto";
import { isObject } from "../values.js";

/** The same for the same data, whatever the order of its keys: a store may keep JSON in another order. */
export function fingerprint(value: unknown): string {
  const hash = createHash("sha256");
  feed(hash, value);
  return hash.digest("base64url").slice(0, 16);
}

function feed(hash: Hash, value: unknown): void {
  if (ArrayBuffer.isView(value)) {
    hash.update(`${value.byteLength} bytes`).update(value as Uint8Array);
  } else if (isObject(value)) {
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    hash.update(`${members.length} members`);
    for (const [key, member] of members.sort(([a], [b]) => (a < b ? -1 : 1))) {
      feed(hash, key);
      feed(hash, member);
    }
  } else {
    const text = String(value);
    hash.update(`${typeof value} ${text.length} `).update(text);
  }
}
