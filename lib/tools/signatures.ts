// What the compiler remembers of a toolbox's tools. No member whose name starts with `~` exists at run time.
import type { Tool, ToolInput } from "./define-tool.js";
import type { Remembered } from "./remembered.js";

/** The signatures of a sub-agent's tools. */
export interface Delegating<Signatures> {
  readonly "~innerTools"?: Remembered<Signatures>;
}

/** The signatures of a toolbox's tools. `Base` is the toolbox without them. */
export interface KnownTools<Base, Signatures> {
  readonly "~tools"?: Remembered<Signatures>;
  /** A toolbox with these tools after this one's, and with its defaults. */
  readonly with: <const Added extends readonly Tool[]>(
    tools: Added,
  ) => KnownTools<Base, Signatures | SignaturesOf<Added>> & Base;
}

/** A tool as its callers see it. One whose name the compiler does not know has the name `string`. */
export interface ToolSignature {
  name: string;
  /** As the model writes it, before defaults and transforms. */
  input: unknown;
  output: unknown;
  kind: "function" | "external" | "agent";
}

/** The `infer` stops the compiler from working back from an expected signature to a schema, which overwhelms it. */
export type SignaturesOf<Tools extends readonly unknown[]> =
  SignatureOf<Tools[number]> extends infer Signatures ? Signatures : never;

/** It leaves the schema behind, so that the declaration of a large toolbox stays small. */
type SignatureOf<T> = T extends { inputSchema: infer S }
  ? | { name: NameOf<T>; input: WrittenInput<S>; output: Awaited<ReturnedBy<T>>; kind: KindOf<T> }
    | InnerSignaturesOf<T>
  : never;

/** A toolbox that is annotated as a `Toolbox` may hold any tool. */
export type SignaturesIn<Box> = Box extends { "~tools"?: Remembered<infer Signatures> }
  ? unknown extends Signatures
    ? ToolSignature
    : Signatures
  : ToolSignature;

type DeclarationOf<T> = T extends { "~declared"?: { "~"?: Remembered<infer Declaration> } }
  ? Declaration
  : unknown;

/** A tool's own member comes first, since `{ ...tool, name: "other" }` keeps the declaration. */
type NameOf<T> = T extends { name: infer Own extends string }
  ? [string, DeclarationOf<T>] extends [Own, { name: infer Name extends string }]
    ? Name
    : Own
  : never;

type ReturnedBy<T> = T extends { run: (...args: never) => infer Own }
  ? [unknown, DeclarationOf<T>] extends [Own, { output: infer Output }]
    ? Output
    : Own
  : unknown;

type WrittenInput<S> = S extends { "~standard": { types?: { input: infer Input } | undefined } }
  ? unknown extends Input
    ? Record<string, unknown>
    : Input
  : ToolInput<S, false>;

type KindOf<T> = T extends { external: true }
  ? "external"
  : "~innerTools" extends keyof T
    ? "agent"
    : "function";

type InnerSignaturesOf<T> = "~innerTools" extends keyof T
  ? T extends Delegating<infer Signatures>
    ? Under<NameOf<T>, Signatures>
    : never
  : never;

type Under<Agent extends string, Inner> = Inner extends ToolSignature
  ? {
      name: string extends Agent | Inner["name"] ? string : `${Agent}/${Inner["name"]}`;
      input: Inner["input"];
      output: Inner["output"];
      kind: Inner["kind"];
    }
  : never;
