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
export type ParentCall = Pick<ToolCallContext, "signal" | "progress">;

/** No other call has the same signal or `progress`, so a copy of the argument that keeps either one still finds its run. */
const parents = new WeakMap<object, Parent>();

/** A tool in a caller's own loop has none. */
export function parentOf(call: ParentCall | undefined): Parent | undefined {
  return call && (parents.get(call.signal) ?? parents.get(call.progress));
}

export function setParent({ signal, progress }: ParentCall, parent: Parent): void {
  parents.set(signal, parent).set(progress, parent);
}
