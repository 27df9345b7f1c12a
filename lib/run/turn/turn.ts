// A reply's calls, from reading them to recording their results. `review.ts` comes between for those that may wait.
import type { ContentBlock, ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import { waitingIn } from "../../history/open-turn.js";
import type { ResultFacts } from "../../history/parts.js";
import { clientCalls } from "../../support/converse/blocks.js";
import { isExternalOutcome } from "../../support/converse/decisions.js";
import { copyInput } from "../../support/converse/tool-input.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { describeError } from "../../support/errors/describe-error.js";
import { notRun, type ToolFailure } from "../../support/errors/tool-failure.js";
import { deepCopy, isSameData } from "../../support/values.js";
import { execute, type Running } from "../../tools/execute.js";
import { CANCELLED, prepare } from "../../tools/prepare.js";
import { failure, type CallResult } from "../../tools/results/results.js";
import { compileSchemas, inCallOrder, toToolCall } from "../../tools/run-tools.js";
import { isGated, limitsOf, throughGateway, type ToolSet } from "../../tools/tool-set.js";
import { resultEvent } from "../events.js";
import type { StepToolCall } from "../hooks.js";
import { pausedOn, type Ending } from "../result.js";
import type { Run } from "../run.js";
import { asDecided, editOf, reasonedRefusal, standingOf, withEditNoted, type TurnCall } from "./decisions.js";
import { withSubAgents, type Pausable } from "./sub-agents.js";
import { throughToolHooks } from "./tool-hooks.js";

export interface Turn extends Pausable {
  calls: TurnCall[];
  /** What the step offered. */
  tools: ToolSet;
  /** If the run stops first, a call that has not started keeps its decision for the next run, and gets no result. */
  canStayOpen: boolean;
  running: Running;
}

export function newTurn(calls: TurnCall[], tools: ToolSet): Turn {
  return { calls, tools, canStayOpen: false, running: new Set(), paused: new Set() };
}

const NO_TIME = "too little time was left before the deadline. Call it again";

export async function readTurn(
  run: Run,
  blocks: ToolUseBlock[],
  tools: ToolSet,
  knownOf: (toolUseId: string) => Omit<TurnCall, keyof StepToolCall>,
): Promise<Turn> {
  const { step } = run.tally;
  const calls = blocks
    .map((block) => throughGateway(toToolCall(block), tools))
    .map((call, index) => ({ ...call, step, index, ...knownOf(call.toolUseId) }));
  // That a schema will not compile is for the programmer to hear, not for the model.
  await compileSchemas(calls, tools).catch((error: unknown) =>
    Promise.reject(invalidRequest(describeError(error), error)),
  );
  return newTurn(calls, tools);
}

/** The ids of a reply's calls that a gateway passed on, if there are any. */
export function forwardedIn(reply: ContentBlock[], { calls }: Turn): string[] | undefined {
  const written = clientCalls(reply);
  const forwarded = calls.filter(({ name }, index) => name !== written[index]?.name);
  return forwarded.length > 0 ? forwarded.map(({ toolUseId }) => toolUseId) : undefined;
}

/** Claims the turn and records a result for each call. With a store, no tool starts before the claim is saved. */
async function answer(run: Run, turn: Turn): Promise<{ isOutOfTime: boolean }> {
  const { journal, lifetime } = run;
  await run.waitForReader();
  journal.record({ type: "claim" });
  // A save that fails stops the run, so each call is then answered as not run.
  await journal.save().catch(() => {});

  let isOutOfTime = false;
  const whyNotNow = (name: string): ToolFailure | undefined => {
    if (lifetime.stopping.aborted) return notRun(CANCELLED, lifetime.stopping.reason);
    if (lifetime.hasTimeFor(turn.tools.find(name)?.timeoutMs)) return undefined;
    isOutOfTime = true;
    return notRun(NO_TIME);
  };
  const staysOpen = (call: TurnCall) => turn.canStayOpen && !standingOf(call).refusal && whyNotNow(call.name);
  // The next run may offer more tools than this step did, so a call that cannot run is answered now.
  const mayRun = (call: TurnCall) => {
    const tool = turn.tools.find(call.name);
    return tool && tool.gateway !== "calls" && !standingOf(call).refusal;
  };
  const waitsForAgent = (call: TurnCall) =>
    call.isUnderWay ? turn.paused.has(call.toolUseId) : turn.paused.size > 0 && mayRun(call);

  await inCallOrder(turn.calls, turn.tools, async (call) => {
    if (!isExternalOutcome(call.decision) && (staysOpen(call) || waitsForAgent(call))) return;
    const result = await answerCall(run, call, turn, whyNotNow);
    if (turn.paused.has(call.toolUseId)) return;
    if (result.outcome !== "not_run" || !staysOpen(call))
      recordResult(run, call, result, factsOfCall(call, turn));
  });
  if (run.history.openTurn?.hasPaused === false) journal.record({ type: "pause", pending: [] });
  if (run.history.openTurn) journal.record({ type: "unclaim" });
  return { isOutOfTime };
}

/** Takes one call through the `tool` hooks, and prepares and executes whatever reaches their far end. */
export async function answerCall(
  run: Run,
  call: TurnCall,
  turn: Turn,
  whyNotNow: (name: string) => ToolFailure | undefined = () => undefined,
): Promise<CallResult> {
  const { tools, running } = turn;
  const { toolUseId, name } = call;
  const standing = standingOf(call);
  run.emit(() => ({ type: "tool_call", toolUseId, name, input: deepCopy(call.input) }));
  // An external call has taken place already, so nothing that stops this run concerns it.
  const hasTakenPlace = Boolean(standing.supplied && tools.find(name)?.external);
  const refusal = standing.refusal ?? (hasTakenPlace ? undefined : whyNotNow(name));
  const { maxResultChars } = limitsOf(tools.options);
  if (refusal) {
    const refused = failure((await reasonedRefusal(run, call)) ?? refusal, call, tools.options);
    return withEditNoted(run, refused, call, maxResultChars);
  }

  const decided = asDecided(call);
  const options = hasTakenPlace ? { ...tools.options, signal: undefined } : tools.options;
  const settings = {
    options,
    hasTakenPlace,
    innerLayers: call.innerLayers,
    isPaused: () => turn.paused.has(toolUseId),
  };
  const result = await withSubAgents(run, decided, turn, (mayStartSubAgents) =>
    throughToolHooks(run, decided, settings, async (given, isWanted) => {
      const isUnchanged = given.name === name && (hasTakenPlace || isSameData(given.input, decided.input));
      const final = throughGateway({ toolUseId, name: given.name, input: given.input }, tools);
      const prepared = await prepare(final, tools, isUnchanged ? standing : {});
      if (prepared.fate !== "ready" || hasTakenPlace) return execute(prepared, options, new Set());

      // Hooks and checks take time, in which the run may have stopped or lost its lease.
      await run.journal.hold().catch(() => {});
      const tooLate = isWanted() ? whyNotNow(final.name) : notRun("its call had been answered already");
      return tooLate
        ? failure(tooLate, final, options)
        : execute(mayStartSubAgents(prepared), options, running);
    }),
  );
  return withEditNoted(run, result, call, maxResultChars);
}

export function factsOfCall(call: TurnCall, { tools }: Turn): ResultFacts {
  return { isGated: isGated(tools.find(call.name)) || undefined, editedInput: copyInput(editOf(call)) };
}

export function recordResult(
  run: Run,
  { name }: { name: string },
  result: CallResult,
  facts: Pick<ResultFacts, "isGated" | "editedInput" | "mayComeLate"> = {},
): void {
  const { outcome } = result;
  if (outcome !== "not_run") run.tally.noteToolRun(name);
  const toolResult = run.handover.repairer.result(result.toolResult);
  run.journal.record({ type: "result", toolResult, outcome, ...facts });
  if (run.history.openTurn?.isClaimed) run.journal.saveSoon();
  run.emit(() => resultEvent(name, toolResult, { outcome, ...facts }));
}

/** Answers the turn and saves it. Without an ending, the model is asked again. */
export async function finishTurn(run: Run, turn: Turn): Promise<Ending | undefined> {
  const { isOutOfTime } = await answer(run, turn);
  await run.journal.save();
  const { openTurn } = run.history;
  if (openTurn) {
    run.lifetime.throwIfStopping();
    if (turn.failure) throw turn.failure as Error;
    const waiting = waitingIn(openTurn);
    return waiting.length > 0 ? pausedOn(waiting) : { status: "deadline" };
  }
  emitStep(run);
  // Asking the model again would be no use if a tool could not start in the time that is left.
  return isOutOfTime ? { status: "deadline" } : undefined;
}

export function emitStep({ emit, tally, handover }: Run): void {
  emit(() => {
    const { usage, stopReason } = tally.totals;
    return handover.withMessages({ type: "step" as const, step: tally.step, stopReason, usage });
  });
}
