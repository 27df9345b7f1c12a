import type { ContentBlock, Message, StopReason } from "@aws-sdk/client-bedrock-runtime";
import type { ToolResultPart } from "../support/converse/blocks.js";
import type { Cure } from "../view/omissions.js";
import type { Approval, PendingCall } from "../support/converse/decisions.js";
import type { ReplyState } from "../support/converse/stop-reasons.js";
import type { ToolOutcome } from "../support/errors/tool-failure.js";

export interface ReplyNotes {
  /** The calls that a gateway passed on to another tool. */
  forwarded?: string[] | undefined;
  /** It is a last answer, asked for at this limit. */
  limit?: "max_steps" | "token_budget";
}

export interface Stop {
  /** The text so far of a reply that broke off. */
  text?: string | undefined;
  /** The caller's own limit ended it, and not a failure. */
  isAtLimit?: boolean;
}

/** One thing that happened to a conversation. These are stored, so a released one never changes its meaning. */
export type Change =
  /** A history from elsewhere: the caller's, an import, or a version 1 entry. */
  | { type: "messages"; messages: Message[]; at: number; stopReason?: StopReason | undefined }
  | { type: "question"; content: ContentBlock[]; promptId: string; at: number; replaces?: string | undefined }
  | ({
      type: "reply";
      content: ContentBlock[];
      stopReason: StopReason | undefined;
      state: ReplyState;
    } & ReplyNotes)
  /** A run ended with no answer. This is kept for people to read, and no model is sent it. */
  | ({ type: "stopped" } & Stop)
  | { type: "cure"; cure: Cure }
  | { type: "correction"; content: ContentBlock[] }
  /** The last reply's calls wait. A version 1 log does not say which. */
  | { type: "pause"; pending?: PendingCall[] }
  | { type: "decision"; toolUseId: string; decision: Approval }
  /** From here on, the calls that have no result may have started. */
  | { type: "claim" }
  /** They never did, and the turn is paused again. */
  | { type: "unclaim" }
  | ({ type: "result"; outcome?: ToolOutcome | undefined } & ToolResultPart)
  /** Takes out the newest question, or with `all` everything that was said since the last reply and its results. */
  | { type: "withdraw"; all?: boolean }
  /** Goes back to a question: to keep it and its calls, or to drop it too. */
  | { type: "regenerate" | "replace"; promptId: string };
