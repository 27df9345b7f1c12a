import { isApproved, stillWaits, type Decision, type PendingCall } from "../../support/converse/decisions.js";
import { deepCopy, notify, ownMember } from "../../support/values.js";
import { prepare } from "../../tools/prepare.js";
import { inCallOrder } from "../../tools/run-tools.js";
import { asShown } from "../../tools/shown-input.js";
import { isGated } from "../../tools/tool-set.js";
import { wrap, type Review, type StepToolCall } from "../hooks.js";
import type { Run } from "../run.js";
import { asDecided, editOf, standingOf, type TurnCall } from "./decisions.js";
import type { Turn } from "./turn.js";

export interface Reviewed {
  /** With what the checks and the hooks have decided. */
  turn: Turn;
  /** The calls that need someone's word. */
  pending: PendingCall[];
  /** Those of them that do not have it yet. */
  waiting: PendingCall[];
}

/**
 * Prepares the calls that may have to wait, through the `approval` hooks.
 * `held` calls paused the turn earlier, and wait whatever their tool says today.
 */
export async function review(run: Run, turn: Turn, held: PendingCall[] = []): Promise<Reviewed> {
  const heldById = new Map(held.map((call) => [call.toolUseId, call]));
  const isExternal = (name: string) => turn.tools.find(name)?.external;
  // The hooks have not seen an edited input yet, and may refuse it.
  const isOpen = (call: TurnCall) =>
    !call.decision || (isApproved(call.decision) && (isExternal(call.name) || editOf(call)));
  const open = turn.calls.filter(
    (call) =>
      !call.refusal &&
      !call.isUnderWay &&
      isOpen(call) &&
      (isGated(turn.tools.find(call.name)) || heldById.has(call.toolUseId)),
  );
  if (open.length === 0) return { turn, waiting: [], pending: [] };

  const checkedInputs: Review["checkedInputs"] = {};
  const hooked = wrap<StepToolCall[], Review>(
    run.middleware.map(
      (layer) => layer.approval && ((calls, next) => layer.approval!(calls, next, run.handle)),
    ),
    (calls) => check(calls, turn, heldById, checkedInputs),
  );
  const verdicts = await run.checkpoints.approval(run.tally.step, async () => ({
    ...(await run.lifetime.bounded(hooked(deepCopy(open.map(asDecided))))),
    checkedInputs,
  }));
  const { pending, decisions } = verdicts;
  run.lifetime.throwIfStopping();

  const calls = turn.calls.map((call) => {
    if (!open.includes(call)) return call;
    const found = ownMember(decisions, call.toolUseId);
    const shownInput = ownMember(verdicts.checkedInputs ?? {}, call.toolUseId);
    // A hook's yes adds nothing to the caller's, and must not undo an edit.
    if (!found || (isApproved(found) && call.decision))
      return { ...call, shownInput: call.shownInput ?? shownInput };
    const isEdit = isApproved(found) && found.input;
    return { ...call, decision: found, shownInput: isEdit ? undefined : shownInput };
  });
  const decisionsById = new Map(calls.map(({ toolUseId, decision }) => [toolUseId, decision]));
  const waiting = pending.flatMap((call) => {
    const decision = decisionsById.get(call.toolUseId);
    const now: PendingCall =
      isApproved(decision) && isExternal(call.name) ? { ...call, waitsFor: "result" } : call;
    return stillWaits(now, decision) ? now : [];
  });
  return { turn: { ...turn, calls }, waiting, pending };
}

/** A verdict is about the call that would run, so a hook can narrow which calls are checked but cannot alter them. */
async function check(
  wanted: StepToolCall[],
  { calls, tools }: Turn,
  held: Map<string, PendingCall>,
  checkedInputs: NonNullable<Review["checkedInputs"]>,
): Promise<Review> {
  const ids = new Set(wanted.map(({ toolUseId }) => toolUseId));
  const checked = calls.filter(({ toolUseId }) => ids.has(toolUseId));
  const prepared = await inCallOrder(checked, tools, (call) =>
    prepare(asDecided(call), tools, editOf(call) ? {} : standingOf(call)),
  );
  const pending: PendingCall[] = [];
  const decided: [string, Decision][] = [];
  for (const verdict of prepared) {
    const { toolUseId, name } = verdict.call;
    const heldCall = held.get(toolUseId);
    if (verdict.fate !== "answered") checkedInputs[toolUseId] = asShown(heldCall?.input ?? verdict.input);
    if (heldCall) pending.push(heldCall);
    else if (verdict.fate === "ready") decided.push([toolUseId, { approved: true }]);
    else if (verdict.fate === "waiting") {
      pending.push({
        toolUseId,
        name,
        input: verdict.input as PendingCall["input"],
        waitsFor: verdict.waitsFor,
      });
    } else if (verdict.hasFailedCheck) {
      const input = deepCopy(verdict.call.input);
      notify(tools.options.onToolError, verdict.error.cause, { toolUseId, name, input, outcome: "not_run" });
      decided.push([toolUseId, { approved: false, reason: "its approval check failed" }]);
    }
    // Invalid input is no one's to approve. The model is told about it when the turn is answered.
  }
  return { pending, decisions: Object.fromEntries(decided) };
}
