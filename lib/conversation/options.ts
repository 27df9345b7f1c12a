import type {
  BedrockRuntimeClient,
  ContentBlock,
  ConverseCommandInput,
  ConverseRequest,
  Message,
  SystemContentBlock,
  ToolConfiguration,
} from "@aws-sdk/client-bedrock-runtime";
import type { CacheOption } from "../bedrock/cache-points.js";
import type { RetryPolicy } from "../bedrock/call-model.js";
import { MODEL_FAMILIES, type ModelFamily } from "../bedrock/families.js";
import type { Timeouts } from "../bedrock/send.js";
import { invalidRequest } from "../messages/conversation-error.js";
import { isRecord, omit } from "../support/values.js";
import type { Schema } from "../tools/schemas/types.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { Decisions } from "./approval.js";
import type { Deadline } from "./deadline.js";
import type { ConversationEvent } from "./events.js";
import type { Middleware } from "./middleware.js";
import type { ConversationStore } from "./store.js";

/** Every `ConverseCommandInput` field is passed through; these are the rest. */
export interface ConversationOptions<
  Context = unknown,
  Output extends Schema | undefined = Schema | undefined,
> extends Omit<ConverseCommandInput, "messages" | "system" | "toolConfig"> {
  toolbox?: Toolbox<Context>;
  /** Adds tools, such as system tools, to the toolbox's. Its `toolChoice` binds the first step only. */
  toolConfig?: Partial<ToolConfiguration>;
  /** The history so far. It is repaired, and never mutated. */
  messages?: readonly Message[];
  /** Follows `messages`. */
  prompt?: string | ContentBlock[];
  system?: string | SystemContentBlock[];
  /** Default: one `createClient()`, shared by the process. */
  client?: BedrockRuntimeClient;
  /** Handed to tools, and never to the model. */
  context?: NoInfer<Context>;
  signal?: AbortSignal;
  /** An observer: what it throws or returns is ignored. */
  onEvent?: (event: ConversationEvent) => unknown;
  /** Model calls in this run. The last step's tool calls are still answered. Default 20. */
  maxSteps?: number;
  /** No new step starts once `usage.totalTokens` has reached it. */
  tokenBudget?: number;
  /** A time, or Lambda's context, which ends the run 2 s before the invocation does. */
  deadline?: Deadline;
  /** By `toolUseId`, for a history that is paused for approval. */
  decisions?: Decisions;
  retry?: Partial<RetryPolicy>;
  timeouts?: Partial<Timeouts>;
  /** For an ARN that hides it. */
  modelFamily?: ModelFamily;
  /** The final answer's schema. `result.output` is validated against it, and typed by it. */
  output?: Output;
  /** Places cache points where the model takes them. */
  cache?: CacheOption;
  /** Loads and saves the history of `conversationId`, in place of `messages`. */
  store?: ConversationStore;
  /** Who may use it is the caller's to check. */
  conversationId?: string;
  /** The first is outermost. */
  middleware?: readonly Middleware[];
}

/** The fields that every request of a run shares. */
export function baseRequest(options: ConversationOptions): ConverseRequest {
  const { system, toolbox, toolConfig } = options;
  const own = toolbox?.toolConfig?.tools ?? [];
  const added = (toolConfig?.tools ?? []).filter(({ toolSpec }) => !toolbox?.tools.has(toolSpec?.name ?? ""));
  return {
    // prettier-ignore
    ...omit(options, "toolbox", "prompt", "client", "context", "signal", "onEvent", "maxSteps", "tokenBudget", "deadline",
      "decisions", "retry", "timeouts", "modelFamily", "output", "cache", "store", "conversationId", "middleware"),
    messages: [],
    system: typeof system === "string" ? [{ text: system }] : system,
    toolConfig: own.length + added.length > 0 ? { tools: [...own, ...added] } : undefined,
  };
}

export function checkOptions(options: ConversationOptions): void {
  const { modelId, toolbox, store, conversationId, messages, modelFamily, decisions, retry, timeouts } =
    options;
  const atLeast = (least: number, value: unknown) =>
    value === undefined || (typeof value === "number" && value >= least);
  const isDecision = (decision: unknown) => isRecord(decision) && typeof decision.approved === "boolean";
  const rules: [holds: unknown, otherwise: string][] = [
    [
      typeof modelId === "string" && modelId.trim(),
      "Set modelId to a model's id, an inference profile or an ARN.",
    ],
    [!toolbox || toolbox.tools, "toolbox must come from createToolbox([...])."],
    [!("tools" in options), "There is no option `tools`. Pass toolbox: createToolbox([...])."],
    [
      atLeast(0, options.maxSteps) && atLeast(0, options.tokenBudget),
      "maxSteps and tokenBudget must be numbers from 0 up.",
    ],
    [
      atLeast(1, retry?.maxAttempts) && atLeast(0, retry?.baseDelayMs),
      "retry needs maxAttempts from 1 up, and baseDelayMs from 0 up.",
    ],
    [atLeast(1, timeouts?.requestMs) && atLeast(1, timeouts?.idleMs), "timeouts must be numbers from 1 up."],
    [
      !modelFamily || MODEL_FAMILIES.includes(modelFamily),
      `modelFamily must be one of ${MODEL_FAMILIES.join(", ")}.`,
    ],
    [
      store ? typeof conversationId === "string" && conversationId : !conversationId,
      "Pass store and a conversationId string together.",
    ],
    [!store || !messages?.length, "Pass either messages or a store, not both."],
    [
      !decisions || (isRecord(decisions) && Object.values(decisions).every(isDecision)),
      "decisions must be { [toolUseId]: { approved: true | false } }.",
    ],
  ];
  for (const [holds, otherwise] of rules) if (!holds) throw invalidRequest(otherwise);
}
