// The types of `useChat`'s messages for one toolbox. They fit the AI SDK's by shape, since a server need not install it.
import type { ToolContent } from "../../tools/results/fit-blocks.js";
import type { SignaturesIn, ToolSignature } from "../../tools/signatures.js";
import type { ChatMessage, ChatPart, ChatToolPart } from "./messages.js";

/**
 * The message type for `useChat`, with the name, input and output of each tool of `typeof toolbox`.
 * `Shown` is the names in `showTools`, if the browser does not see every tool.
 */
export interface ChatMessageOf<Box, Shown extends string = string> extends Omit<ChatMessage, "parts"> {
  parts: (
    | Exclude<ChatPart, ChatToolPart | { type: "text" | "reasoning" }>
    | { type: "text"; text: string; state?: "streaming" | "done" }
    | { type: "reasoning"; id?: string; text: string; state?: "streaming" | "done" }
    | NamedToolPart<Named<SignaturesIn<Box>>, Shown>
    | OtherToolPart<SignaturesIn<Box>>
  )[];
}

/** The named tools of `typeof toolbox` for the AI SDK's own `UIMessage`, which also types `addToolOutput`. */
export type ChatToolsOf<Box> = {
  [Tool in Named<SignaturesIn<Box>> as Tool["name"]]: {
    input: Tool["input"];
    output: SentOutput<Tool["output"]>;
  };
};

/** The message type that the caller expects, if it is one. */
export type LoadedMessage<Expected> = Expected extends { id: string; role: string; parts: { type: string }[] }
  ? Expected
  : ChatMessage;

/** Only a pattern, such as `string` or `mcp_${string}`, makes a record with no required key. */
type Named<Tool> = Tool extends ToolSignature
  ? Record<never, never> extends Record<Tool["name"], true>
    ? never
    : Tool
  : never;

type NamedToolPart<Tool, Shown> = Tool extends ToolSignature
  ? Tool["name"] extends Shown
    ? ToolPart<`tool-${Tool["name"]}`, Tool["input"], Tool["input"], ResultOf<Tool>>
    : Tool["kind"] extends "external"
      ? ToolPart<`tool-${Tool["name"]}`, Tool["input"], Partial<Tool["input"]>, Result<unknown>>
      : ToolPart<`tool-${Tool["name"]}`, Tool["input"], Partial<Tool["input"]>, Result<null>>
  : never;

/** A plain `tool-${string}` would match each named tool too, and make its input and output `unknown`. */
type OtherToolPart<Tools> = [Tools] extends [Named<Tools>]
  ? never
  : ToolPart<
      [Named<Tools>] extends [never] ? `tool-${string}` : `tool-${string}` & { readonly "~otherTool": true },
      Record<string, unknown>,
      Record<string, unknown>,
      Result<unknown>
    >;

/** A sub-agent always reports progress, so its output is known only once it is not `preliminary`. */
type ResultOf<Tool extends ToolSignature> = Tool["kind"] extends "agent"
  ? { output: SentOutput<Tool["output"]>; preliminary?: false } | { output: unknown; preliminary: true }
  : Result<SentOutput<Tool["output"]>>;

type Result<Output> = [Output] extends [never]
  ? { output: unknown; preliminary?: boolean }
  : { output: Output; preliminary?: boolean };

/** The browser sees the whole `Input` of a call that it must approve, and otherwise `SeenInput`. */
type ToolPart<Type, Input, SeenInput, Available> = Type extends string
  ? { type: Type; toolCallId: string; providerExecuted?: boolean; toolMetadata?: { earlier?: true } } & (
      | { state: "input-streaming"; input?: Unfinished<Input> }
      | { state: "input-available"; input: SeenInput }
      | { state: "approval-requested"; input: Input; approval: { id: string } }
      | {
          state: "approval-responded";
          input: Input;
          approval: { id: string; approved: boolean; reason?: string };
        }
      | ({ state: "output-available"; input: SeenInput } & Available)
      // It may have failed because its input broke the schema.
      | { state: "output-error"; input: unknown; errorText: string }
      | {
          state: "output-denied";
          input: SeenInput;
          approval: { id: string; approved: false; reason?: string };
        }
    )
  : never;

/** While the model writes, a member may be missing, and a string may be only the start of an enum's value. */
type Unfinished<Value> = Value extends string
  ? string
  : Value extends readonly (infer Item)[]
    ? Unfinished<Item>[]
    : Value extends object
      ? { [Key in keyof Value]?: Unfinished<Value[Key]> }
      : Value;

/** The text of `toolContent` is read as JSON where it can be, so it may become anything. */
type SentOutput<Output> = Output extends ToolContent ? unknown : JsonItem<Output>;

/** What cannot be left out, as in a list, is `null`. */
type JsonItem<Value> = unknown extends Value ? unknown : Value extends void ? null : Json<Value>;

/** It follows `support/json/json-forms.ts`, which writes more than `JSON.stringify` does. */
type Json<Value> = unknown extends Value
  ? unknown
  : Value extends string | number | boolean | null | undefined
    ? Value
    : Value extends bigint | symbol | Uint8Array | ArrayBuffer | DataView | RegExp
      ? string
      : [Value, "stack"] extends [Error, keyof Value]
        ? { name: string; message: string }
        : Value extends { toJSON(): infer Form }
          ? Json<Form>
          : Value extends Iterable<infer Item>
            ? JsonList<Value, Item>
            : { -readonly [Key in keyof Value as DataKey<Key, Value[Key]>]: Json<Value[Key]> };

type JsonList<List, Item> = List extends readonly [unknown, ...unknown[]]
  ? { -readonly [Index in keyof List]: JsonItem<List[Index]> }
  : JsonItem<Item>[];

type DataKey<Key, Member> = unknown extends Member
  ? Exclude<Key, symbol>
  : Member extends (...args: never) => unknown
    ? never
    : Exclude<Key, symbol>;
