import type { ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import type { ToolResultPart } from "../support/converse/blocks.js";
import { stillWaits, type PendingCall } from "../support/converse/decisions.js";
import { NOT_RUN_SUFFIX } from "../support/converse/names.js";
import { editIn, type Draft, type ResultFacts, type ResultsPart, type TurnRecord } from "./parts.js";

/** The last reply's calls, while some of them have no result. */
export interface OpenTurn extends TurnRecord {
  readonly calls: ToolUseBlock[];
  readonly results: Map<string, ToolResultPart>;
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
    facts: new Map(),
    asked: new Map(),
    decisions: new Map(),
    hasPaused: false,
    isClaimed: false,
  };
}

export function notePause(turn: OpenTurn, pending: PendingCall[] | undefined): void {
  turn.hasPaused = true;
  turn.savedPending = pending;
  for (const call of pending ?? [])
    turn.asked.set(call.toolUseId, [...(turn.asked.get(call.toolUseId) ?? []), call]);
}

export function noteResult(turn: OpenTurn, { toolResult }: ToolResultPart, facts: ResultFacts): void {
  const { toolUseId, content } = toolResult;
  const decision = turn.decisions.get(toolUseId);
  turn.results.set(toolUseId, { toolResult });
  // Version 2 recorded the approval and the edit only with the decision.
  turn.facts.set(toolUseId, {
    outcome: facts.outcome,
    isGated: facts.isGated ?? decision !== undefined,
    editedInput: facts.editedInput ?? (editIn(content) === undefined ? undefined : decision?.input),
  });
}

/** The input with which a call was put up for a decision. */
export function shownInputIn({ asked }: OpenTurn, toolUseId: string): PendingCall["input"] | undefined {
  return asked.get(toolUseId)?.at(-1)?.input;
}

export function unansweredIn(turn: OpenTurn): ToolUseBlock[] {
  return turn.calls.filter(({ toolUseId = "" }) => !turn.results.has(toolUseId));
}

/** The results so far, in call order. */
export function resultsOf({ calls, results, facts, asked, decisions }: OpenTurn): Draft<ResultsPart> {
  return {
    kind: "results",
    content: calls.flatMap(({ toolUseId = "" }) => results.get(toolUseId) ?? []),
    facts,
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
