import {
  openIdsIn,
  pendingIn,
  shownInputIn,
  unansweredIn,
  waitingIn,
  type OpenTurn,
} from "../../history/open-turn.js";
import {
  isApproved,
  isExternalOutcome,
  outerIdOf,
  type Decision,
  type PendingCall,
} from "../../support/converse/decisions.js";
import { copyInput } from "../../support/converse/tool-input.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { isSameData } from "../../support/values.js";
import { prepare } from "../../tools/prepare.js";
import { asShown } from "../../tools/shown-input.js";
import { isGated } from "../../tools/tool-set.js";
import { pausedOn, type Ending } from "../result.js";
import type { Run } from "../run.js";
import { offeredTools, planStep, withheldBy } from "../step/plan.js";
import { asDecided, laterDecision, standingOf } from "./decisions.js";
import { close } from "./overtaken.js";
import { review, type Reviewed } from "./review.js";
import { answerCall, factsOfCall, readTurn, recordResult, type Turn } from "./turn.js";

/** The turn may now run, or the run ends. With neither, its calls have been closed. */
type Resumption = { turn?: Turn; ending?: Ending };

/** Deals with the calls that a history ends in. They never run on their own: only decisions run them. */
export async function resume(run: Run, open: Readonly<OpenTurn>, hasQuestion: boolean): Promise<Resumption> {
  const { journal, lifetime } = run;
  // The lease of whoever claimed it has run out: that process died, perhaps inside a tool.
  if (open.isClaimed) return closed(run, open, "unknown");

  const given = new Map(Object.entries(run.options.decisions ?? {}));
  const underWay = [...open.agents.keys()].find((id) => given.has(id) && !isApproved(given.get(id)));
  if (underWay)
    throw invalidRequest(
      `The call ${JSON.stringify(underWay)} has started. Decide the calls of its sub-agent, which are in pending.`,
    );
  const hasNewDecisions = openIdsIn(open).some(({ toolUseId }) => given.has(toolUseId));
  // Whoever stops a run and then asks something else no longer wants the calls that it had yet to start.
  if (!hasNewDecisions && hasQuestion && run.history.question?.stop?.by === "request")
    return closed(run, open, "not_run");
  if (!hasNewDecisions && waitingIn(open).length > 0) {
    return hasQuestion ? closed(run, open, "not_run") : { ending: pausedOn(pendingIn(open)) };
  }

  const turn = await reopen(run, open, given);
  const isPaused = open.hasPaused || turn.calls.some((call) => isGated(turn.tools.find(call.name)));
  if (!isPaused) return closed(run, open, "unknown");
  const isDecided = hasNewDecisions || open.decisions.size + open.results.size + open.agents.size > 0;
  if (!isDecided) return hasQuestion ? closed(run, open, "not_run") : showPending(run, open, turn);

  await checkDecisions(turn, given, waitingIn(open));
  const rest = await keepDecisions(run, open, turn);
  const held = waitingIn(open).filter(({ toolUseId }) => !given.has(toolUseId));
  const reviewed = await review(run, rest, held);
  if (reviewed.waiting.length > 0) {
    if (hasQuestion) return closed(run, open, "not_run");
    if (!journal.isStored) return { ending: pausedOn(await withUnkept(run, turn, reviewed.waiting)) };
    return { ending: pause(run, reviewed) };
  }

  // A run that cannot start an approved call must not use up the approval.
  lifetime.throwIfStopping();
  const approved = reviewed.turn.calls.filter(({ decision }) => isApproved(decision));
  if (approved.some(({ name }) => !lifetime.hasTimeFor(turn.tools.find(name)?.timeoutMs))) {
    return { ending: { status: "deadline" } };
  }
  const isResumed = (id: string) =>
    openIdsIn(open).some(({ toolUseId }) => outerIdOf(toolUseId) === id && given.has(toolUseId));
  const paused = new Set(waitingIn(open).flatMap(({ toolUseId, via }) => (via ? outerIdOf(toolUseId) : [])));
  for (const id of paused) if (isResumed(id)) paused.delete(id);
  return { turn: { ...reviewed.turn, paused, canStayOpen: journal.isStored } };
}

async function closed(
  run: Run,
  open: Readonly<OpenTurn>,
  outcome: "unknown" | "not_run",
): Promise<Resumption> {
  await close(run, open, outcome);
  return {};
}

async function reopen(run: Run, open: Readonly<OpenTurn>, given: Map<string, Decision>) {
  const plan = await planStep(run);
  const tools = offeredTools(run, plan, withheldBy(plan.request, plan.toolbox, run.history));
  return readTurn(run, unansweredIn(open), tools, (toolUseId) => {
    const kept = open.decisions.get(toolUseId);
    if (open.agents.has(toolUseId)) return { decision: kept, isUnderWay: true };
    const decision = laterDecision(kept, given.get(toolUseId));
    const isEdited = isApproved(decision) && decision.input;
    return {
      refusal: run.handover.flaws.get(toolUseId),
      decision,
      earlierEdit: isExternalOutcome(given.get(toolUseId)) ? kept?.input : undefined,
      shownInput: isEdited ? undefined : shownInputIn(open, toolUseId),
    };
  });
}

async function checkDecisions(
  { calls, tools }: Turn,
  given: Map<string, Decision>,
  waiting: PendingCall[],
): Promise<void> {
  for (const call of calls.filter(({ toolUseId, isUnderWay }) => given.has(toolUseId) && !isUnderWay)) {
    const { toolUseId, name, decision } = call;
    const tool = tools.find(name);
    const subject = `The decision for ${JSON.stringify(toolUseId)}`;
    if (isExternalOutcome(given.get(toolUseId)) && !tool?.external) {
      throw invalidRequest(`${subject} gives a result, and ${name} is no external tool.`);
    }
    const awaitsApproval = waiting.some(
      (other) => other.toolUseId === toolUseId && other.waitsFor === "approval",
    );
    if (isExternalOutcome(decision) && awaitsApproval) {
      throw invalidRequest(`${subject} gives a result, and the call has not been approved yet.`);
    }
    if (!tool || !isApproved(decision) || !decision.input) continue;
    const prepared = await prepare(
      asDecided(call),
      { ...tools, options: { ...tools.options, signal: undefined } },
      standingOf(call),
    );
    if (prepared.fate === "answered") {
      throw invalidRequest(
        `${subject} has input that cannot be used. ${prepared.error.message}`,
        prepared.error,
      );
    }
  }
}

/** Saves what was decided, which also takes the lease before any hook has an effect. It gives the rest of the turn. */
async function keepDecisions(run: Run, open: Readonly<OpenTurn>, turn: Turn) {
  const { journal } = run;
  if (!journal.isStored) return turn;
  for (const { toolUseId, decision } of turn.calls) {
    if (!decision || isExternalOutcome(decision) || decision === open.decisions.get(toolUseId)) continue;
    const kept = decision.input ? { ...decision, input: copyInput(decision.input) } : decision;
    journal.record({ type: "decision", toolUseId, decision: kept });
  }
  await journal.save();
  // An external result is kept as the call's result, so that the store never holds what the hooks have not seen.
  for (const call of turn.calls.filter(({ decision }) => isExternalOutcome(decision))) {
    recordResult(run, call, await answerCall(run, call, turn), factsOfCall(call, turn));
  }
  return { ...turn, calls: turn.calls.filter(({ decision }) => !isExternalOutcome(decision)) };
}

/** With no store nothing is kept, so the calls that have a decision need it again. */
async function withUnkept(run: Run, turn: Turn, waiting: PendingCall[]) {
  const undecided = turn.calls.map((call) => ({ ...call, decision: undefined }));
  const { pending } = await review(run, { ...turn, calls: undecided });
  const isDecided = ({ toolUseId }: PendingCall) => Object.hasOwn(run.options.decisions ?? {}, toolUseId);
  return pending.flatMap(
    (call) => waiting.find(({ toolUseId }) => toolUseId === call.toolUseId) ?? (isDecided(call) ? call : []),
  );
}

/** For a turn whose pause did not save what waits. */
async function showPending(run: Run, open: Readonly<OpenTurn>, turn: Turn) {
  const { pending, waiting, turn: reviewed } = await review(run, turn);
  if (pending.length > 0) return { ending: pausedOn(waiting.length > 0 ? waiting : pending) };
  // A check that failed says nothing, and a turn that was seen to pause stays paused whatever the checks say today.
  const isFree = reviewed.calls.every(({ decision }) => !decision || isApproved(decision));
  return isFree && !open.hasPaused ? closed(run, open, "unknown") : { ending: pausedOn(pendingIn(open)) };
}

/** Records that the last reply's calls wait. What a hook has refused stays refused, whoever approves it later. */
export function pause({ journal }: Run, { turn, waiting }: Reviewed): Ending {
  for (const { toolUseId, decision } of turn.calls) {
    const isRefused = decision && !isExternalOutcome(decision) && !decision.approved;
    if (isRefused) journal.record({ type: "decision", toolUseId, decision });
  }
  const pending = waiting.map((call) => ({ ...call, input: asShown(call.input) }));
  const { openTurn } = journal.conversation.history;
  // With the list in each entry, the cost of a decision would grow with the decisions before it.
  const known = openTurn ? waitingIn(openTurn) : [];
  if (
    !isSameData(
      known.filter(({ via }) => !via),
      pending,
    )
  )
    journal.record({ type: "pause", pending });
  return pausedOn([...waiting, ...known.filter(({ via }) => via)]);
}
