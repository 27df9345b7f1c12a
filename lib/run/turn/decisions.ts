import { editIn, OPENINGS } from "../../history/parts.js";
import {
  isApproved,
  isExternalOutcome,
  type Approval,
  type Decision,
} from "../../support/converse/decisions.js";
import { cutText } from "../../support/cut-text.js";
import { notRun, type ToolFailure } from "../../support/errors/tool-failure.js";
import { toJsonText } from "../../support/json/json-text.js";
import { deepCopy } from "../../support/values.js";
import { withoutStop, type Standing } from "../../tools/prepare.js";
import type { CallResult } from "../../tools/results/results.js";
import type { StepToolCall } from "../hooks.js";
import type { Middleware } from "../options.js";
import type { Run } from "../run.js";

/** A call of a turn, as the model made it, with what is known about it. */
export interface TurnCall extends StepToolCall {
  /** Why it must not run, whatever anyone decides. */
  refusal?: ToolFailure | undefined;
  decision?: Decision | undefined;
  /** Its validated input as it was put up for a decision. */
  shownInput?: Record<string, unknown> | undefined;
  /** The input that an earlier approval gave a call whose result has now come. */
  earlierEdit?: Record<string, unknown> | undefined;
  /** It passed its checks in an earlier run, and its sub-agent has paused since. */
  isUnderWay?: boolean;
  /** For a late result of a sub-agent's call: the middleware of the sub-agents that it was made in. */
  innerLayers?: readonly Middleware[];
}

export function editOf({ decision, earlierEdit }: TurnCall): Record<string, unknown> | undefined {
  return isApproved(decision) ? decision.input : earlierEdit;
}

/** What a call's decision means to the gate. */
export function standingOf({ refusal, decision, shownInput, isUnderWay }: TurnCall): Standing {
  if (isUnderWay) return { isApproved: true };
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

function notApproved(reason?: string): ToolFailure {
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

// What an approver writes for the model. It is outside text that no `tool` hook sees, so it has a hook of its own.

/** The refusal of a call that its approver turned down with a reason. */
export async function reasonedRefusal(run: Run, call: TurnCall): Promise<ToolFailure | undefined> {
  const { refusal, decision } = call;
  if (refusal || !decision || isExternalOutcome(decision) || decision.approved || !decision.reason)
    return undefined;
  return notApproved(await throughHooks(run, String(decision.reason), call));
}

/** The history keeps the call as the model made it, so the result has to say what it was changed to. */
export async function withEditNoted(
  run: Run,
  result: CallResult,
  call: TurnCall,
  maxChars: number,
): Promise<CallResult> {
  const edit = editOf(call);
  const { content } = result.toolResult;
  // Only our own note may end a result with these words, since a plain history has no other record of an edit.
  const end =
    run.journal.isStored || editIn(content) === undefined ? [] : [{ text: "[The tool's output ends here.]" }];
  if (!edit) return { ...result, toolResult: { ...result.toolResult, content: [...content, ...end] } };
  const input = await throughHooks(run, toJsonText(edit), call);
  const note = { text: `${OPENINGS.editedInput}${cutText(input ?? "one that is withheld", maxChars)}]` };
  return { ...result, toolResult: { ...result.toolResult, content: [...content, note] } };
}

/** `undefined` if a hook withholds it. As for a result, the innermost hook is the first to see it. */
async function throughHooks(
  { middleware, lifetime, handle }: Run,
  written: string,
  { toolUseId, name, input }: TurnCall,
): Promise<string | undefined> {
  let text = written;
  try {
    for (const layer of middleware.toReversed()) {
      if (layer.remark)
        text = await lifetime.bounded(
          layer.remark(text, { toolUseId, name, input: deepCopy(input) }, handle),
        );
    }
    return typeof text === "string" ? text : undefined;
  } catch {
    return undefined;
  }
}
