// An entry is one item, under its own `seq`. A large entry's text is in parts, under negative `seq`s of their own.
import { randomInt } from "node:crypto";
import { lifetimeAttributes } from "./lifetime.js";
import type { Item, Span } from "./table.js";

export const LOWEST_SEQ = "-1e37";
export const HIGHEST_SEQ = "1e37";

/** An item holds 400 KB, its keys and names included. */
const PART_BYTES = 380_000;
const PART_DIGITS = 5;
/** A read pays for a whole item, and nearly every request reads the first entry's. This fits one read unit. */
const FIRST_INLINE_BYTES = 3000;
/** An append reads the item before its own. Against that, an entry in parts takes a query more to load. */
const INLINE_BYTES = 32_000;
const WRITE_UNIT_BYTES = 1024;

export function newWriteId(): string {
  return [0, 0].map(() => randomInt(1e11, 1e12)).join("");
}

export function seqOf({ seq }: Item): number {
  return Number(seq?.N);
}

export function isFirst(item: Item): boolean {
  return seqOf(item) === 0;
}

/** Whether two items are of one conversation. An id can be used again while the items of its last use remain. */
export function belongTogether(one: Item | undefined, other: Item): boolean {
  return one?.firstWriteId?.S === other.firstWriteId?.S;
}

/** No parts, if the text belongs in the entry's own item. */
export function split(text: string, seq: number): Uint8Array[] {
  if (Buffer.byteLength(text) <= (seq === 0 ? FIRST_INLINE_BYTES : INLINE_BYTES)) return [];
  const bytes = Buffer.from(text);
  return Array.from({ length: Math.ceil(bytes.length / PART_BYTES) }, (_, index) =>
    bytes.subarray(index * PART_BYTES, (index + 1) * PART_BYTES),
  );
}

/** The items that hold the parts of the entry whose item is `header`. */
export function partItems(header: Item, parts: Uint8Array[]): Item[] {
  const { id, firstWriteId } = header;
  const shared = { id, firstWriteId, ...lifetimeAttributes(header) } as Item;
  return parts.map((bytes, index) => ({ ...shared, seq: { N: partSeq(header, index) }, part: { B: bytes } }));
}

/** Where an entry's parts are, in their order. */
export function partSpan(header: Item): Span {
  const count = Number(header.parts?.N);
  return { from: partSeq(header, count - 1), to: partSeq(header, 0), isDescending: true, limit: count };
}

function partSeq({ writeId }: Item, index: number): string {
  return `-${writeId?.S}${`${index}`.padStart(PART_DIGITS, "0")}`;
}

/** What a put of the item costs, or a little more: DynamoDB packs numbers. */
export function writeUnits(item: Item): number {
  let bytes = 0;
  for (const [name, { S, N, B }] of Object.entries(item)) {
    bytes += name.length + (B?.length ?? Buffer.byteLength(S ?? N ?? ""));
  }
  return unitsFor(bytes);
}

export function unitsFor(bytes: number): number {
  return Math.ceil(bytes / WRITE_UNIT_BYTES);
}
