import {
  isApproved,
  isExternalOutcome,
  type Approval,
  type Decision,
} from "../../support/converse/decisions.js";
import { notRun, type ToolFailure } from "../../support/errors/tool-failure.js";
import { withoutStop, type Standing } from "../../tools/prepare.js";
import type { StepToolCall } from "../hooks.js";

/** A call of a turn, as the model made it, with what is known about it. */
export interface TurnCall extends StepToolCall {
  /** Why it must not run, whatever anyone decides. */
  refusal?: ToolFailure | undefined;
  decision?: Decision | undefined;
  /** Its validated input as it was put up for a decision. */
  shownInput?: Record<string, unknown> | undefined;
  /** The input that an earlier approval gave a call whose result has now come. */
  earlierEdit?: Record<string, unknown> | undefined;
}

export function editOf({ decision, earlierEdit }: TurnCall): Record<string, unknown> | undefined {
  return isApproved(decision) ? decision.input : earlierEdit;
}

/** What a call's decision means to the gate. */
export function standingOf({ refusal, decision, shownInput }: TurnCall): Standing {
  if (refusal || !decision) return { refusal, shownInput };
  if (isExternalOutcome(decision)) {
    const supplied = () => {
      if ("error" in decision) throw decision.error;
      return decision.result;
    };
    return { supplied };
  }
  if (decision.approved === true) return { isApproved: true, shownInput };
  return { refusal: notApproved() };
}

export function notApproved(reason?: string): ToolFailure {
  return notRun(`it was not approved${reason ? `. Reason: ${withoutStop(reason)}` : ""}`);
}

/** The call with an approver's input in place of the model's. */
export function asDecided(call: TurnCall): StepToolCall {
  const { toolUseId, name, input, step, index } = call;
  return { toolUseId, name, input: editOf(call) ?? input, step, index };
}

/** Which of two decisions for one call holds. A refusal is final, and an approval sent again does not undo an edit. */
export function laterDecision(kept: Approval | undefined, given: Decision | undefined): Decision | undefined {
  if (!kept || !given) return kept ?? given;
  const isRepeat = isApproved(given) && !given.input;
  return isApproved(kept) && !isRepeat ? given : kept;
}
