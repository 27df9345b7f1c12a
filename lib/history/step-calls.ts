// The calls of one step, each with all that became of it.
import type { ContentBlock, ToolResultBlock, ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import { asInnerCall, outerIdOf, stillWaits, type PendingCall } from "../support/converse/decisions.js";
import { withoutMark } from "../support/converse/names.js";
import { copyInput } from "../support/converse/tool-input.js";
import { pendingIn, resultsOf, type Agent, type OpenTurn } from "./open-turn.js";
import { callsOf, type Draft, type Part, type ResultsPart } from "./parts.js";
import type { TranscriptCall } from "./transcript-call.js";

export interface FoundCall {
  call: TranscriptCall;
  /** Of the reply that it comes from. */
  index: number;
}

/** `after` is the reply's results, or its turn if that is open. Only a turn that `isPaused` has calls that wait. */
export function callsOfStep(
  reply: Part,
  after: ResultsPart | OpenTurn | undefined,
  isPaused = false,
): TranscriptCall[] {
  const open = after && "calls" in after ? after : undefined;
  const results = open ? resultsOf(open) : (after as ResultsPart | undefined);
  const pending = open && isPaused ? pendingIn(open) : [];
  const waiting = new Map(
    pending
      .filter((call) => stillWaits(call, open?.decisions.get(call.toolUseId)))
      .map((call) => [call.toolUseId, call]),
  );
  const given = new Map(results?.content.map(({ toolResult }) => [toolResult?.toolUseId, toolResult]));
  return callsOf(reply).map((block) => {
    const { toolUseId = "" } = block;
    const call = callOf(block, given.get(toolUseId), results, waiting.get(toolUseId));
    const agent = open?.agents.get(toolUseId);
    const innerCalls = agent
      ? innerCallsOf(agent, block, isPaused)
      : results?.facts?.get(toolUseId)?.innerCalls;
    return innerCalls?.length ? { ...call, innerCalls } : call;
  });
}

/** A call of a history or of one of its sub-agents. */
export function findCall(history: Agent["history"], toolUseId: string): FoundCall | undefined {
  const outerId = outerIdOf(toolUseId);
  const isOuter = ({ toolUse }: ContentBlock) => toolUse?.toolUseId === outerId;
  const index = history.parts.findLastIndex(({ kind, content }) => kind === "reply" && content.some(isOuter));
  const reply = history.parts[index];
  const [outer] = reply
    ? callsOfStep({ ...reply, content: reply.content.filter(isOuter) }, afterReply(history, index))
    : [];
  if (!outer || toolUseId === outerId) return outer && { call: outer, index };

  const agent = history.openTurn?.agents.get(outerId);
  const inner = agent && findCall(agent.history, toolUseId.slice(outerId.length + 1));
  if (agent) return inner && { call: asInnerCall(inner.call, outer), index };
  // Of a sub-agent that has ended, only the calls that paused it are kept. Any other has gone the way of the whole.
  const kept = outer.innerCalls?.find((call) => call.toolUseId === toolUseId);
  return outer.innerCalls && { call: kept ?? { ...outer, toolUseId }, index };
}

/** An external call that going back has dropped, and whose result may still come. */
export function findDroppedJob({ parts }: Agent["history"], toolUseId: string): FoundCall | undefined {
  for (const [index, part] of parts.entries()) {
    const dropped = part.kind === "question" ? part.earlier : undefined;
    const call = dropped && findCall({ parts: dropped, openTurn: undefined }, toolUseId)?.call;
    if (call?.result?.mayComeLate) return { call, index };
  }
  return undefined;
}

/** The name of each call that a sub-agent has a result for and that had started, in its paused sub-agents too. */
export function toolsRunBy(agent: Agent): string[] {
  const ran = callsOfAgent(agent).filter(({ result }) => result && result.outcome !== "not_run");
  const paused = [...(agent.history.openTurn?.agents.values() ?? [])];
  return [...ran.map(({ name }) => name), ...paused.flatMap(toolsRunBy)];
}

function callsOfAgent({ history }: Agent, isPaused = false): TranscriptCall[] {
  return history.parts.flatMap((part, index) =>
    part.kind === "reply" ? callsOfStep(part, afterReply(history, index), isPaused) : [],
  );
}

/** What is kept of a sub-agent once its call has a result. A call that was still open never will have one. */
export function closedInnerCallsOf(
  agent: Agent,
  outer: ToolUseBlock,
  { mayHaveRun }: { mayHaveRun: boolean },
): TranscriptCall[] {
  return innerCallsOf(agent, outer, true).map(({ waitsFor, ...call }) => {
    if (call.result) return call;
    const mayComeLate = waitsFor === "result";
    const outcome = mayComeLate || (mayHaveRun && !waitsFor && !call.isRefused) ? "unknown" : "not_run";
    return {
      ...call,
      result: { status: "error", content: [], outcome, ...(mayComeLate && { mayComeLate }) },
    };
  });
}

function innerCallsOf(agent: Agent, outer: ToolUseBlock, isPaused: boolean): TranscriptCall[] {
  return callsOfAgent(agent, isPaused && agent.history.openTurn?.hasPaused)
    .flatMap(({ innerCalls = [], ...call }) =>
      call.askedFor.length > 0 ? [call, ...innerCalls] : innerCalls,
    )
    .map((call) => asInnerCall(call, outer));
}

function afterReply(
  { parts, openTurn }: Agent["history"],
  index: number,
): ResultsPart | OpenTurn | undefined {
  const next = parts[index + 1];
  return next ? (next.kind === "results" ? next : undefined) : openTurn;
}

function callOf(
  block: ToolUseBlock,
  toolResult: ToolResultBlock | undefined,
  results: Draft<ResultsPart> | undefined,
  waits: PendingCall | undefined,
): TranscriptCall {
  const { toolUseId = "", name = "" } = block;
  const asked = results?.asked?.get(toolUseId) ?? (waits ? [waits] : []);
  const decision = results?.decisions?.get(toolUseId);
  const { status = "success", content = [] } = toolResult ?? {};
  const { outcome, editedInput, mayComeLate } = results?.facts?.get(toolUseId) ?? {};
  const input = decision?.input ?? editedInput ?? asked.at(-1)?.input ?? block.input;
  const own = editedInput ? content.slice(0, -1) : content;
  return {
    toolUseId,
    name: withoutMark(name),
    input: copyInput(input) ?? {},
    askedFor: [...new Set(asked.map(({ waitsFor }) => waitsFor))],
    waitsFor: waits?.waitsFor,
    isRefused: decision?.approved === false,
    ...(toolResult && { result: { status, content: own, outcome, ...(mayComeLate && { mayComeLate }) } }),
  };
}
