import type { ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import type { ToolResultPart } from "../support/converse/blocks.js";
import { NOT_RUN_SUFFIX } from "../support/converse/names.js";
import { stillWaits, type PendingCall } from "../support/converse/decisions.js";
import type { ToolOutcome } from "../support/errors/tool-failure.js";
import type { PauseRecord, RecordedPart } from "./parts.js";

/** The last reply's calls, while some of them have no result. */
export interface OpenTurn extends PauseRecord {
  readonly calls: ToolUseBlock[];
  readonly results: Map<string, ToolResultPart>;
  readonly outcomes: Map<string, ToolOutcome>;
  /** The journal saw it pause. A bare history does not say whether a run paused there or died. */
  hasPaused: boolean;
  /** As they were at the latest pause. */
  savedPending?: PendingCall[] | undefined;
  isClaimed: boolean;
}

export function openTurnOf(calls: ToolUseBlock[]): OpenTurn {
  return {
    calls,
    results: new Map(),
    outcomes: new Map(),
    asked: new Map(),
    decisions: new Map(),
    hasPaused: false,
    isClaimed: false,
  };
}

export function unansweredIn(turn: OpenTurn): ToolUseBlock[] {
  return turn.calls.filter(({ toolUseId = "" }) => !turn.results.has(toolUseId));
}

/** The results so far, in call order. */
export function resultsOf({ calls, results, outcomes, asked, decisions }: OpenTurn): RecordedPart {
  return {
    kind: "results",
    content: calls.flatMap(({ toolUseId = "" }) => results.get(toolUseId) ?? []),
    outcomes,
    asked,
    decisions,
  };
}

/** The calls that paused the turn, and that no kept decision has settled. */
export function waitingIn({ savedPending = [], results, decisions }: OpenTurn): PendingCall[] {
  return savedPending.filter(
    (call) => !results.has(call.toolUseId) && stillWaits(call, decisions.get(call.toolUseId)),
  );
}

/** What a paused turn shows. If no call is known to wait, it is the calls that wait for some run to start them. */
export function pendingIn(turn: OpenTurn): PendingCall[] {
  const waiting = waitingIn(turn);
  if (waiting.length > 0) return waiting;
  const decided = turn.savedPending?.filter(({ toolUseId }) => !turn.results.has(toolUseId)) ?? [];
  if (decided.length > 0) return decided;
  return unansweredIn(turn).flatMap(({ toolUseId = "", name = "", input }) =>
    name.endsWith(NOT_RUN_SUFFIX)
      ? []
      : { toolUseId, name, input: input as PendingCall["input"], waitsFor: "approval" },
  );
}
