import { hash } from "node:crypto";

/** None of these is a character of base64url or of a number, so each also marks where a row begins. */
const MARKS = {
  question: "?",
  call: "!",
  document: "#",
  goneQuestion: "~",
  goneCall: "^",
  arrival: "@",
  delivery: "+",
};
const ROW = /([?!#~^@+])(.{6})(\w*)/g;

export type PastKind = keyof typeof MARKS;

export interface PastId {
  kind: PastKind;
  id: string;
  /** The entry of the log in which it first stands, if it can be read back. */
  seq?: number | undefined;
}

export interface PastRow {
  key: string;
  seq: number;
}

/**
 * The ids in the parts that a snapshot has left out, oldest first, in about eight bytes each. A row is a mark of the
 * kind, a short hash of the id, and how many entries later it stands than the row before.
 */
export class Past {
  #rows: PastRow[] | undefined;

  constructor(readonly text = "") {}

  /** Two ids may share a hash, so at worst it is true of one that was never used. */
  has(kind: PastKind, id: string): boolean {
    return this.text !== "" && this.text.includes(keyOf(kind, id));
  }

  /** The entries in which an id may stand. */
  seqsOf(kind: PastKind, id: string): number[] {
    if (!this.has(kind, id)) return [];
    const wanted = keyOf(kind, id);
    return this.rowsOf(kind).flatMap(({ key, seq }) => (key === wanted ? seq : []));
  }

  rowsOf(...kinds: PastKind[]): PastRow[] {
    const marks = kinds.map((kind) => MARKS[kind]);
    return this.#all.filter(({ key }) => marks.includes(key[0]!));
  }

  with(ids: PastId[]): Past {
    if (ids.length === 0) return this;
    let last = this.#all.at(-1)?.seq ?? 0;
    const rows = ids.map(({ kind, id, seq = last }) => {
      const step = Math.max(seq - last, 0);
      last += step;
      return keyOf(kind, id) + (step > 0 ? step.toString(36) : "");
    });
    return new Past(this.text + rows.join(""));
  }

  get #all(): PastRow[] {
    let seq = 0;
    return (this.#rows ??= Array.from(this.text.matchAll(ROW), ([, mark, print, step]) => ({
      key: `${mark}${print}`,
      seq: (seq += Number.parseInt(step || "0", 36)),
    })));
  }
}

export function keyOf(kind: PastKind, id: string): string {
  return MARKS[kind] + hash("sha256", id, "base64url").slice(0, 6);
}
