import type { ContentBlock, Message, StopReason, ToolResultBlock } from "@aws-sdk/client-bedrock-runtime";
import type { Retry } from "../bedrock/call-model.js";
import type { Delta } from "../bedrock/wire/reply-assembler.js";
import type { ResultFacts } from "../history/parts.js";
import type { Repair } from "../history/repair/repair.js";
import type { Citation } from "../support/converse/citations.js";
import type { Usage } from "../support/converse/usage.js";
import type { Warning } from "../support/converse/warnings.js";
import { deepCopy } from "../support/values.js";
import type { ToolCall } from "../tools/types.js";
import type { ConversationResult, ToolResultEvent } from "./result.js";

/** With a copy of the content, since an observer might change it. */
export function resultEvent(
  name: string,
  result: ToolResultBlock,
  { outcome, editedInput }: ResultFacts,
): ToolResultEvent {
  const { toolUseId = "", status = "success", content = [] } = result;
  return {
    type: "tool_result",
    toolUseId,
    name,
    status,
    content: deepCopy(content),
    ...(outcome && { outcome }),
    ...(editedInput && { editedInput: deepCopy(editedInput) }),
  };
}

/** A value of which any part may be missing. */
export type PartialOutput<Output> = Output extends readonly (infer Item)[]
  ? PartialOutput<Item>[]
  : Output extends object
    ? { [Key in keyof Output]?: PartialOutput<Output[Key]> }
    : Output;

export type ConversationEvent<Output = unknown> =
  /** The model is about to be asked. */
  | { type: "step_start"; step: number }
  /** `text`, `reasoning` and `tool_input`, only when streaming. */
  | Delta
  /** With `output`, when streaming: the answer so far. It is not validated, and any part of it may be missing. */
  | { type: "output"; partial: PartialOutput<Output> }
  | ({ type: "tool_call" } & ToolCall)
  | { type: "tool_progress"; toolUseId: string; name: string; data: unknown }
  | ToolResultEvent
  /** The model is asked again: discard this step's deltas. */
  | ({ type: "retry" } & Retry)
  | ({ type: "citation" } & Citation)
  | ({ type: "warning" } & Warning)
  /** The history was shrunk before this step. There is no `summary` if notes were enough. */
  | { type: "compaction"; tokensBefore: number; tokensAfter: number; summary?: string }
  /** A message from `steer` has joined the history, for the step that starts next. */
  | { type: "steered"; promptId: string; content: ContentBlock[] }
  /** The history that was passed in needed these changes. */
  | { type: "repair"; repairs: Repair[] }
  /** A step is finished, its calls answered. `messages` is sendable, and `usage` is the run's so far. */
  | { type: "step"; step: number; messages: Message[]; usage: Usage; stopReason: StopReason | undefined }
  | { type: "end"; result: ConversationResult<Output> };

/** The reader of a streamed run. */
export interface EventSink {
  /** Aborts when the reader leaves. */
  readonly signal: AbortSignal;
  push(event: ConversationEvent): void;
  /** Resolves once the reader has taken every event and asks for more. */
  caughtUp(): Promise<void>;
  /** For how long the reader has not asked for an event. */
  idleMs(): number;
}
