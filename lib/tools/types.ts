import type { ContentBlock, ConverseResponse, Message } from "@aws-sdk/client-bedrock-runtime";
import type { ToolOutcome } from "../support/errors/tool-failure.js";
import type { Warning } from "../support/converse/warnings.js";

/** A whole `ConverseResponse`, which brings its stop reason along, or only its message or content blocks. */
export type Reply =
  Pick<ConverseResponse, "output" | "stopReason" | "trace"> | Message | readonly ContentBlock[] | undefined;

/** One call, as the model made it. */
export interface ToolCall {
  toolUseId: string;
  name: string;
  input: Record<string, unknown>;
}

export interface FailedCall extends ToolCall {
  outcome: ToolOutcome;
}

/** What a tool gets beside its input. */
export interface ToolCallContext<Context = unknown> {
  /** Names this call alone within its history, so it serves as an idempotency key. */
  toolUseId: string;
  /** Aborts when the call times out or the run is cancelled. */
  signal: AbortSignal;
  /** The caller's data. The model never sees it. */
  context: Context;
  /** Tells the caller how far the tool has got, as a `tool_progress` event. The model never sees it. */
  progress: (data: unknown) => void;
  /** What a sub-agent that is given this argument as its `parent` shares with the run. Your own loop has none. */
  parentRun?: object | undefined;
  /** Only for a tool with `gateway: "finds"`. */
  hiddenTools?: readonly ToolListing[];
}

/** A tool as a model is told of it. */
export interface ToolListing {
  name: string;
  description: string | undefined;
  inputSchema: Record<string, unknown>;
}

/** Your switch over tool names. What it returns is the result, and what it throws is the error result. */
export type RunTool<Context = unknown> = (
  name: string,
  input: Record<string, unknown>,
  call: ToolCallContext<Context>,
) => unknown;

export interface RunToolsOptions<Context = unknown> {
  /** For a message or bare blocks. If it is present, even as `undefined`, calls run only if it says that the reply is whole. */
  stopReason?: string | undefined;
  /** Cancels running calls; calls not yet started do not start. */
  signal?: AbortSignal;
  /** Handed to tools, and never to the model. */
  context?: Context;
  /** How many calls run at once; 1 runs them in order. Default 8. */
  concurrency?: number;
  /** Per call. Default 300,000. */
  timeoutMs?: number;
  /** Longer text keeps its start and its end. Default 100,000. */
  maxResultChars?: number;
  /** Replaces the cause that the model reads for a failure. It is still told whether the tool ran. */
  formatError?: (error: unknown, call: FailedCall) => string;
  /** Receives the original error, for logs. */
  onToolError?: (error: unknown, call: FailedCall) => unknown;
  /** Hears that a result was cut, or that a file of it was left out. */
  onWarning?: (warning: Warning) => unknown;
  /** Receives what a tool passes to `progress`. */
  onProgress?: (data: unknown, call: ToolCall) => unknown;
}

/** Options that must have a `context`, if the tools need one. */
export type WithContext<Options, Context> = Options &
  (undefined extends Context ? unknown : { context: Context });

/** A last argument that may be left out only if the tools need no `context`. */
export type OptionsArgument<Options, Context> = undefined extends Context
  ? [options?: Options]
  : [options: Options & { context: Context }];
