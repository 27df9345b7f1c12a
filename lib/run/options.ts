import type {
  BedrockRuntimeClient,
  ContentBlock,
  ConverseCommandInput,
  Message,
  SystemContentBlock,
  ToolConfiguration,
} from "@aws-sdk/client-bedrock-runtime";
import type { CacheOption } from "../bedrock/cache-points.js";
import type { ModelFamily } from "../bedrock/families/families.js";
import type { Timeouts } from "../bedrock/wire/send.js";
import type { Follower } from "../journal/follower.js";
import type { ConversationStore } from "../journal/store.js";
import type { Decisions } from "../support/converse/decisions.js";
import type { Warning } from "../support/converse/warnings.js";
import type { RetryPolicy } from "../support/retries.js";
import type { Schema } from "../tools/schemas/types.js";
import type { ToolboxFor } from "../tools/toolbox.js";
import type { ToolCallContext } from "../tools/types.js";
import type { ConversationEvent } from "./events.js";
import type { Checkpoints, Next, RunHandle, StepHooks } from "./hooks.js";
import type { ConversationResult, ToolResultEvent } from "./result.js";

/** A time, or Lambda's context. */
export type Deadline = Date | { getRemainingTimeInMillis(): number };

/** It inherits the run's request fields, except `additionalModelRequestFields`, and may have its own. */
export interface FallbackModel extends Omit<
  ConverseCommandInput,
  "modelId" | "messages" | "system" | "toolConfig"
> {
  modelId: string;
  /** For another region. Default: the run's. */
  client?: BedrockRuntimeClient;
  modelFamily?: ModelFamily;
  system?: string | SystemContentBlock[];
}

export interface CompactOptions {
  /** A request that would be larger is shrunk first, to half of this or less. Default: 85% of the model's window. */
  atTokens?: number;
  /** The newest steps, which stay as they are. Default: a quarter of `atTokens`, and 20,000 at most. */
  keepTokens?: number;
  /** Added to the request for the summary, to say what must be kept. */
  instructions?: string;
  /** Who writes the summary. Default: the run's model. */
  modelId?: string;
}

export interface FinishedStep {
  /** It is 0 for a turn resumed from an earlier run. */
  step: number;
  messages: readonly Message[];
  /** In call order. */
  results: ToolResultEvent[];
}

/** Every `ConverseCommandInput` field is passed through; these are the rest. */
export interface ConversationOptions<
  Context = unknown,
  Output extends Schema | undefined = Schema | undefined,
> extends Omit<ConverseCommandInput, "messages" | "system" | "toolConfig"> {
  toolbox?: ToolboxFor<Context>;
  /** Adds tools, such as system tools, to the toolbox's. Its `toolChoice` binds the first step only. */
  toolConfig?: Partial<ToolConfiguration>;
  /** The history so far. It is repaired, and never mutated. */
  messages?: readonly Message[];
  /** Follows `messages`. */
  prompt?: string | ContentBlock[];
  /** With a store, names the question, so that calling again with it runs nothing twice. Default: a new id. */
  promptId?: string;
  /** With a store, JSON to keep with the question, in place of what it had. It comes back as its exchange's `metadata`. */
  promptMetadata?: Record<string, unknown>;
  /** With a store, asks for a new answer to the question with this `promptId`. Its calls are kept. */
  regenerate?: string;
  /** With a store, puts `prompt` in the place of the question with this `promptId`, and of all after it. */
  replace?: string;
  system?: string | SystemContentBlock[];
  /** Default: one `createClient()`, shared by the process. */
  client?: BedrockRuntimeClient;
  /** Handed to tools, and never to the model. */
  context?: Context;
  signal?: AbortSignal;
  /** An observer: what it throws or returns is ignored. */
  onEvent?: (event: ConversationEvent) => unknown;
  /** Model calls in this run. The last step's tool calls are still answered. Default 20. */
  maxSteps?: number;
  /** `look` only gives the conversation's state as a result. `decide` takes decisions and runs their calls. Neither asks the model. */
  command?: "look" | "decide";
  /** No new step starts once `usage` and `unreportedUsage` together have reached it. */
  tokenBudget?: number;
  /** At `maxSteps` or `tokenBudget`, one more model call asks for the best answer so far, which is `partialText`. */
  lastAnswer?: boolean;
  /** Asked after each step that answered calls. If it is true, the status is `stopped`. */
  stopWhen?: (step: FinishedStep) => boolean | Promise<boolean>;
  /** A tool's second argument, which makes this run that tool's sub-agent. */
  parent?: Pick<ToolCallContext, "signal" | "progress" | "parentRun">;
  /** A time, or Lambda's context, which ends the run 2 s before the invocation does. */
  deadline?: Deadline;
  /** By `toolUseId`, for a history that is paused. */
  decisions?: Decisions;
  retry?: Partial<RetryPolicy>;
  /** Tried in order when the model is throttled or unavailable. The run stays with the one that answers. */
  fallbackModels?: readonly FallbackModel[];
  /** `false` turns off the plainer forms for unknown refusals, and the recovery from a context overflow. */
  recover?: boolean;
  timeouts?: Partial<Timeouts>;
  /** For an ARN that hides it. */
  modelFamily?: ModelFamily;
  /** The final answer's schema. `result.output` is validated against it, and typed by it. */
  output?: Output;
  /** Warning codes that end the run with `incomplete_input`. Default: none, but with `output` a file that the model never saw. */
  failOn?: readonly Warning["code"][];
  /** By default, cache points go where they are likely to pay. `true` places them wherever the model takes them. */
  cache?: CacheOption;
  /** By default, a history is compacted only when it no longer fits. `false` never summarises. */
  compact?: CompactOptions | boolean;
  /** Loads and saves the history of `conversationId`, in place of `messages`. */
  store?: ConversationStore;
  /** Who may use it is the caller's to check. */
  conversationId?: string;
  /** Of the same conversation. The run starts from what it has read, and it then shows the run's work. */
  follower?: Follower;
  /** With a store, the text of a reply is saved about once a second while this is true, for followers to show. */
  saveDrafts?: () => boolean;
  /** The first is outermost. */
  middleware?: readonly Middleware<Context>[];
  /** For a durable engine; `converse-tools/durable` sets it. */
  checkpoints?: Checkpoints;
}

/** The options of a run, whatever its context. */
export interface AnyOptions extends Omit<ConversationOptions, "toolbox" | "middleware"> {
  toolbox?: ToolboxFor<never>;
  middleware?: readonly Middleware<never>[];
}

/** Hooks around parts of a run. Pass `next` a changed copy: what a hook receives may be the history's own. */
export interface Middleware<in Context = unknown> extends StepHooks<Context> {
  /** The whole run. The other hooks are read from the options that reach the loop. */
  run?: (
    options: ConversationOptions & { context?: Context },
    next: Next<AnyOptions, ConversationResult>,
    run: RunHandle<Context>,
  ) => ConversationResult | Promise<ConversationResult>;
}
