// What an approver writes for the model. It is outside text that no `tool` hook sees, so it has a hook of its own.
import { OPENINGS } from "../../history/own-texts.js";
import { isExternalOutcome } from "../../support/converse/decisions.js";
import { cutText } from "../../support/cut-text.js";
import type { ToolFailure } from "../../support/errors/tool-failure.js";
import { toJsonText } from "../../support/json/json-text.js";
import { deepCopy } from "../../support/values.js";
import type { CallResult } from "../../tools/results/results.js";
import type { Run } from "../run.js";
import { editOf, notApproved, type TurnCall } from "./decisions.js";

/** The refusal of a call that its approver turned down with a reason. */
export async function reasonedRefusal<Context>(
  run: Run<Context>,
  call: TurnCall,
): Promise<ToolFailure | undefined> {
  const { refusal, decision } = call;
  if (refusal || !decision || isExternalOutcome(decision) || decision.approved || !decision.reason)
    return undefined;
  return notApproved(await throughHooks(run, String(decision.reason), call));
}

/** The history keeps the call as the model made it, so the result has to say what it was changed to. */
export async function withEditNoted<Context>(
  run: Run<Context>,
  result: CallResult,
  call: TurnCall,
  maxChars: number,
): Promise<CallResult> {
  const edit = editOf(call);
  if (!edit) return result;
  const input = await throughHooks(run, toJsonText(edit), call);
  const note = { text: `${OPENINGS.editedInput}${cutText(input ?? "one that is withheld", maxChars)}]` };
  return { ...result, toolResult: { ...result.toolResult, content: [...result.toolResult.content, note] } };
}

/** `undefined` if a hook withholds it. As for a result, the innermost hook is the first to see it. */
async function throughHooks<Context>(
  { middleware, lifetime, handle }: Run<Context>,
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
