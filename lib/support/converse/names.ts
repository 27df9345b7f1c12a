import type { AnyBlock } from "./blocks.js";

export const LEGAL_TOOL_NAME = /^[a-zA-Z0-9_-]{1,64}$/;
/** Marks a call of a paused turn that must never run. */
export const NOT_RUN_SUFFIX = "__not_run";
/** The same, for a tool that the call's step did not offer. */
export const UNKNOWN_SUFFIX = "__unknown__not_run";

/** The name that the model called, from the one that the history holds. */
export function withoutMark(name: string): string {
  return name.replace(/(__unknown)?__not_run$/, "");
}

export function legalToolName(name: string | undefined): string {
  return (name || "unnamed").slice(0, 64).replace(/[^a-zA-Z0-9_-]/g, "_");
}

/** Hands out each name once. The same names in the same order give the same answers, so a replay agrees. */
export class UniqueNames {
  readonly #taken = new Set<string>();
  /** By numbered form, which long names can share. */
  readonly #lastNumber = new Map<string, number>();
  /** Tells the names that are in use, though they were not taken here. */
  isTakenElsewhere: (name: string) => boolean = () => false;

  constructor(
    private readonly legal: (name: string | undefined) => string,
    private readonly numbered = (name: string, number: number) => `${name.slice(0, 56)}_${number}`,
  ) {}

  /** What `take` would give. */
  peek(wanted: string | undefined): string {
    return this.#firstFree(this.legal(wanted)).name;
  }

  take(wanted: string | undefined): string {
    const base = this.legal(wanted);
    const { name, number } = this.#firstFree(base);
    this.#taken.add(name);
    if (name !== base) this.#lastNumber.set(this.numbered(base, 0), number);
    return name;
  }

  #firstFree(base: string) {
    let name = base;
    let number = this.#lastNumber.get(this.numbered(base, 0)) ?? 1;
    while (this.#taken.has(name) || this.isTakenElsewhere(name)) name = this.numbered(base, ++number);
    return { name, number };
  }
}

/** Legal names to stand for those that are not, and the way back. A name that is legal keeps itself. */
export class Aliases {
  readonly #aliasOf = new Map<string | undefined, string>();
  readonly #nameOf = new Map<string | undefined, string>();

  constructor(names: string[], legal: (name?: string) => string) {
    const illegal = names.filter((name) => legal(name) !== name);
    if (illegal.length === 0) return;

    const free = new UniqueNames(legal);
    for (const name of names) if (legal(name) === name) free.take(name);
    for (const name of illegal) {
      const alias = free.take(name);
      this.#aliasOf.set(name, alias);
      this.#nameOf.set(alias, name);
    }
  }

  get isEmpty(): boolean {
    return this.#aliasOf.size === 0;
  }

  /** The same for the same renaming. */
  get signature(): string {
    return [...this.#aliasOf].join();
  }

  toWire<Name extends string | undefined>(name: Name): Name | string {
    return this.#aliasOf.get(name) ?? name;
  }

  fromWire<Name extends string | undefined>(name: Name): Name | string {
    return this.#nameOf.get(name) ?? name;
  }
}

export function toolUseIds(): UniqueNames {
  return new UniqueNames((id) => (id || "tooluse").slice(0, 64).replace(/[^a-zA-Z0-9_.:-]/g, "_"));
}

/** A name can come from outside, and a pattern overflows the stack on millions of characters. */
const MAX_READ_CHARS = 10_000;

/** Bedrock wants document names to differ across the whole request, results included. */
export function documentNames(): UniqueNames {
  return new UniqueNames(legalDocumentName, (name, number) => `${name.slice(0, 190).trim()} (${number})`);
}

function legalDocumentName(name: string | undefined): string {
  const unaccented = (name ?? "").slice(0, MAX_READ_CHARS).normalize("NFKD").replace(/\p{M}/gu, "");
  return (
    unaccented
      .replace(/[^a-zA-Z0-9()[\]-]+/g, " ")
      .slice(0, 200)
      .trim() || "Document"
  );
}

/** The same block, unless it is a document that needs another name. */
export function nameDocument<Block extends AnyBlock>(block: Block, names: UniqueNames): Block {
  if (!block.document) return block;
  const name = names.take(block.document.name);
  return name === block.document.name ? block : { ...block, document: { ...block.document, name } };
}
