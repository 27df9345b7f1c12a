import type {
  BedrockRuntimeClient,
  ConverseRequest,
  ConverseResponse,
  Message,
} from "@aws-sdk/client-bedrock-runtime";
import type { ModelFamily } from "../bedrock/families/families.js";
import type { ToolResultPart } from "../support/converse/blocks.js";
import type { Decisions, PendingCall } from "../support/converse/decisions.js";
import type { GuardrailAction, ReplyState } from "../support/converse/stop-reasons.js";
import type { Usage } from "../support/converse/usage.js";
import type { Warning } from "../support/converse/warnings.js";
import type { CallResult } from "../tools/results/results.js";
import type { ToolboxFor } from "../tools/toolbox.js";
import type { ToolCall } from "../tools/types.js";
import type { Journal } from "../journal/journal.js";
import type { HookMessages } from "../view/hook-messages.js";

/** What every hook gets last. It is the same object for all hooks of one run. */
export interface RunHandle<Context = unknown> {
  /** Aborts with the caller's signal, and at the deadline. */
  readonly signal: AbortSignal;
  readonly context: Context;
  /** The step in progress, from 1. It is 0 before the first, and so for a turn resumed from an earlier run. */
  readonly step: number;
  readonly isStreamed: boolean;
  /** The model call in progress asks for a summary, and not for the step's reply. */
  readonly isSummarising: boolean;
  /** The history so far. */
  readonly messages: readonly Message[];
  /** For a hook that keeps something from the model. The same warning is reported once in a run. */
  readonly warn: (warning: Warning) => void;
}

export const OWN = Symbol("the run itself");

/** The handle as our own middleware knows it, which works on the whole history and on the blocks behind a request. */
export interface OwnHandle extends RunHandle {
  readonly [OWN]: { hookMessages: HookMessages; journal: Journal };
}

/** What one step sends, and what it may run. */
export interface Plan<Context = unknown> {
  /** Its tools follow from `toolbox`. */
  request: ConverseRequest;
  toolbox: ToolboxFor<Context>;
  client: BedrockRuntimeClient;
  modelFamily: ModelFamily | undefined;
}

/** A call with its place in the run. A turn resumed from an earlier run is step 0. */
export interface StepToolCall extends ToolCall {
  step: number;
  index: number;
  /** An external call whose result has come. Nothing that a hook does can keep it from running. */
  hasTakenPlace?: boolean;
}

/** What the checks of a turn found. Calls that need no one's word have a decision already. */
export interface Review {
  pending: PendingCall[];
  decisions: Decisions;
  /** By `toolUseId`, the validated input that was checked. The library adds this for a durable engine to keep. */
  checkedInputs?: Record<string, Record<string, unknown>>;
}

/** Goes on with the input that the hook was given, or with a changed copy of it. */
export type Next<In, Out> = (input?: In) => Promise<Out>;

export interface ModelResponse extends ConverseResponse {
  /** Who answered, which may be one of `fallbackModels`. */
  modelId: string;
  /** In place of a guardrail's trace that the caller did not ask for. */
  guardrailAction?: GuardrailAction;
}

export interface StepHooks<in Context = unknown> {
  /** Gives the plan, or a changed copy. It is also called before a paused turn is resumed. */
  plan?: (plan: Plan, run: RunHandle<Context>) => Plan<Context> | Promise<Plan<Context>>;
  /** One model call with its retries. `next` rejects with a `ConversationError`. */
  model?: (
    request: ConverseRequest,
    next: Next<ConverseRequest, ModelResponse>,
    run: RunHandle<Context>,
  ) => ConverseResponse | Promise<ConverseResponse>;
  /** One call, before it is validated. What the hook throws becomes the call's error result. */
  tool?: (
    call: StepToolCall,
    next: Next<StepToolCall, ToolResultPart>,
    run: RunHandle<Context>,
  ) => ToolResultPart | Promise<ToolResultPart>;
  /** What a tool passes to `progress` reaches no one if this gives `false`. */
  progress?: (data: unknown, call: ToolCall, run: RunHandle<Context>) => boolean;
  /** What an approver wrote for the model: a refusal's reason, or an edited input as JSON. Throw to withhold it. */
  remark?: (text: string, call: ToolCall, run: RunHandle<Context>) => string | Promise<string>;
  /** The checks of a turn's gated and external calls. Add `decisions` for the `pending` ones, and it does not pause. */
  approval?: (
    calls: StepToolCall[],
    next: Next<StepToolCall[], Review>,
    run: RunHandle<Context>,
  ) => Review | Promise<Review>;
}

/** All that asking the model came to in one step. */
export interface ModelOutcome {
  /** Absent if it failed. */
  response?: ConverseResponse;
  failure?: unknown;
  /** Of every request, the failed ones too. */
  usageByModel: Record<string, Usage>;
  unreportedUsage?: Usage | undefined;
  /** What the conversation goes without from now on, for a replay to know. Only the library reads these. */
  omissions?: readonly object[] | undefined;
  /** What the next step measures its request by. Only the library reads this too. */
  sent?: object | undefined;
  /** Under `output`, the model was never shown a file of the question, or of the newest results. */
  missedFile?: boolean;
  /** Who answered, and how far down `fallbackModels` that is: 0 for the plan's own model. */
  modelId: string;
  fallbacks: number;
  /** What the stop reason and a guardrail's trace say together. */
  state: ReplyState;
  isInputBlocked: boolean;
  warnings: Warning[];
  /** The plan's tools that a `model` hook left out of the request. */
  withheld: string[];
}

/**
 * The seam for a durable engine. Each function wraps one piece of work with all its hooks, and may give a recorded
 * outcome in place of doing it.
 */
export interface Checkpoints {
  model(modelId: string, work: () => Promise<ModelOutcome>): Promise<ModelOutcome>;
  approval(step: number, work: () => Promise<Review>): Promise<Review>;
  tool(call: StepToolCall, work: () => Promise<CallResult>): Promise<CallResult>;
}

export type Hook<In, Out> = (input: In, next: Next<In, Out>) => Out | Promise<Out>;

/** `core` inside the hooks. The first is outermost. */
export function wrap<In, Out>(
  hooks: (Hook<In, Out> | undefined)[],
  core: (input: In) => Promise<Out>,
): (input: In) => Promise<Out> {
  return hooks.reduceRight<typeof core>(
    (inner, hook) => (hook ? async (input) => hook(input, (changed = input) => inner(changed)) : inner),
    core,
  );
}
