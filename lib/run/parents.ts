import type { ConversationError } from "../support/errors/conversation-error.js";
import type { ToolCallContext } from "../tools/types.js";
import type { Budget } from "./tally.js";

/** What a sub-agent shares with the run whose tool started it. */
export interface Parent extends Budget {
  /** In epoch milliseconds. */
  endsAt: number;
  /** Once it aborts, the sub-agent starts nothing new either. */
  stopping: AbortSignal;
  noteFailure(error: ConversationError): void;
}

/** What a sub-agent needs of a tool's second argument. */
export type ParentCall = Pick<ToolCallContext, "signal" | "progress" | "parentRun">;

export function parentOf(call: ParentCall | undefined): Parent | undefined {
  return call?.parentRun as Parent | undefined;
}
