import type {
  ContentBlock,
  Message,
  StopReason,
  ToolResultContentBlock,
} from "@aws-sdk/client-bedrock-runtime";
import type { Citation } from "../support/converse/citations.js";
import type { PendingCall } from "../support/converse/decisions.js";
import type { Usage } from "../support/converse/usage.js";
import type { Warning } from "../support/converse/warnings.js";
import type { ToolOutcome } from "../support/errors/tool-failure.js";
import type { ResponseFields } from "./tally.js";

/** What became of a call. */
export interface ToolResultEvent {
  type: "tool_result";
  toolUseId: string;
  name: string;
  status: "success" | "error";
  content: ToolResultContentBlock[];
  /** Only for an error. */
  outcome?: ToolOutcome;
  /** The input that an approver gave the call. The last block of `content` then tells the model of it. */
  editedInput?: Record<string, unknown>;
}

export type Ending<Output = unknown> =
  /** The model answered. */
  | { status: "done"; text: string; output: Output }
  /** A guardrail or content filter stopped it; `text` is the service's message. */
  | { status: "blocked"; text: string }
  /** The reply was cut, and none of its calls ran. To go on, pass `messages` and a `prompt`. */
  | { status: "max_tokens"; partialText: string }
  /** Paused. Nothing in the last turn has run, unless the calls are a sub-agent's. To go on, pass `messages` and `decisions`. */
  | { status: "needs_approval" | "needs_results"; pending: PendingCall[] }
  /** `stopWhen` ended it, at these results. To go on, pass `messages`. */
  | { status: "stopped"; results: ToolResultEvent[] }
  /** `stopRun` ended it. To go on, call again with the same `promptId`. */
  | { status: "cancelled"; partialText?: string }
  /** A limit ended it. To go on, pass `messages`; if a turn is still paused, also the same `decisions` and `prompt`. `partialText` comes from `lastAnswer`. */
  | { status: "max_steps" | "token_budget" | "deadline"; partialText?: string };

export function pausedOn(pending: PendingCall[]): Ending {
  const needsApproval = pending.some(({ waitsFor }) => waitsFor === "approval");
  return { status: needsApproval || pending.length === 0 ? "needs_approval" : "needs_results", pending };
}

/** How a run ended. Only `done` and `blocked` have `text`, so half an answer never passes for a whole one. */
export type ConversationResult<Output = unknown> = Ending<Output> & {
  /** The history, to go on from. With a store, it starts from the short form that the run loaded. */
  messages: Message[];
  /** Once it has been compacted, its short form. With no store, pass this as `messages` next time. */
  compacted?: Message[];
  /** Summed over this run. */
  usage: Usage;
  /** The same, by model id. */
  usageByModel: Record<string, Usage>;
  /** An estimate for model calls that are billed, but were stopped or broke off before Bedrock said for how much. */
  unreportedUsage: Usage;
  /** The blocks of the run's last reply, or none. */
  content: ContentBlock[];
  /** Who answered last. If no model was asked, it is the run's own. */
  modelId: string;
  /** What the model was not shown, and whether another model answered. */
  warnings: Warning[];
  /** Model calls answered in this run. */
  steps: number;
  /** The last reply's. */
  stopReason: StopReason | undefined;
  /** The sources that the answer names. */
  citations: Citation[];
  /** The last reply's other fields. Its `trace` may hold unmasked text, so logging or copying a result leaves it out. */
  readonly response?: ResponseFields | undefined;
  /** With a store, the id of the question that this run was about. */
  promptId?: string;
};
