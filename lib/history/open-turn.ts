import type { ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import type { ToolResultPart } from "../support/converse/blocks.js";
import { asInnerCall, stillWaits, type PendingCall } from "../support/converse/decisions.js";
import { NOT_RUN_SUFFIX } from "../support/converse/names.js";
import {
  editIn,
  type Draft,
  type Part,
  type ResultFacts,
  type ResultsPart,
  type TurnRecord,
} from "./parts.js";

/** The last reply's calls, while some of them have no result. */
export interface OpenTurn extends TurnRecord {
  readonly calls: ToolUseBlock[];
  readonly results: Map<string, ToolResultPart>;
  /** The journal saw it pause. A bare history does not say whether a run paused there or died. */
  hasPaused: boolean;
  /** As they were at the latest pause. */
  savedPending?: PendingCall[] | undefined;
  isClaimed: boolean;
  /** By `toolUseId`, the conversation of each `agentTool` call that has started and has no result. */
  readonly agents: Map<string, Agent>;
}

export interface Agent {
  history: { parts: Part[]; openTurn: OpenTurn | undefined };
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
    agents: new Map(),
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
  turn.agents.delete(toolUseId);
  // Version 2 recorded the approval and the edit only with the decision.
  turn.facts.set(toolUseId, {
    outcome: facts.outcome,
    mayComeLate: facts.mayComeLate,
    innerCalls: facts.innerCalls,
    innerTools: facts.innerTools,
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

/** The calls that paused the turn or one of its sub-agents, and that no kept decision has settled. */
export function waitingIn(turn: OpenTurn): PendingCall[] {
  const { savedPending = [], results, decisions } = turn;
  const own = savedPending.filter(
    (call) => !results.has(call.toolUseId) && stillWaits(call, decisions.get(call.toolUseId)),
  );
  return [...own, ...inAgentsOf(turn, waitingIn)];
}

/** The ids that a decision may still be for, at any depth. */
export function openIdsIn(turn: OpenTurn): { toolUseId: string }[] {
  const own = unansweredIn(turn).map(({ toolUseId = "" }) => ({ toolUseId }));
  return [...own.filter(({ toolUseId }) => !turn.agents.has(toolUseId)), ...inAgentsOf(turn, openIdsIn)];
}

function inAgentsOf<Call extends { toolUseId: string }>(
  { calls, agents }: OpenTurn,
  list: (turn: OpenTurn) => Call[],
): Call[] {
  if (agents.size === 0) return [];
  return calls.flatMap((outer) => {
    const inner = agents.get(outer.toolUseId ?? "")?.history.openTurn;
    return inner ? list(inner).map((call) => asInnerCall(call, outer)) : [];
  });
}

/** What a paused turn shows. If no call is known to wait, it is the calls that wait for some run to start them. */
export function pendingIn(turn: OpenTurn): PendingCall[] {
  const waiting = waitingIn(turn);
  if (waiting.length > 0) return waiting;
  const hasStarted = (toolUseId: string) => turn.results.has(toolUseId) || turn.agents.has(toolUseId);
  const decided = [
    ...(turn.savedPending ?? []).filter(({ toolUseId }) => !hasStarted(toolUseId)),
    ...inAgentsOf(turn, pendingIn),
  ];
  if (decided.length > 0) return decided;
  return unansweredIn(turn).flatMap(({ toolUseId = "", name = "", input }) =>
    name.endsWith(NOT_RUN_SUFFIX)
      ? []
      : { toolUseId, name, input: input as PendingCall["input"], waitsFor: "approval" },
  );
}
