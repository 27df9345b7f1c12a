import { ConversationError } from "../../support/errors/conversation-error.js";
import { RESULT_CUT } from "../../support/converse/warnings.js";
import { CUT_NOTICE } from "../../support/cut-text.js";
import type { ModelOutcome } from "../hooks.js";
import type { Run } from "../run.js";

/** Ends a run whose answer the caller could not trust. A reply that has just come is dropped, so none of its calls run. */
export function failIfIncomplete<Context>(
  { options: { failOn }, tally }: Run<Context>,
  { missedFile }: Pick<ModelOutcome, "missedFile"> = {},
): void {
  if (!failOn && missedFile) {
    throw incomplete(
      "The model was never shown a file that the answer may rest on. To accept such answers, pass failOn: [].",
    );
  }
  const warning = failOn && tally.warnings.find(({ code }) => failOn.includes(code));
  if (warning) throw incomplete(`${warning.message} failOn lists ${warning.code}.`);
}

/** An earlier run may have cut the results that this one is the first to send. */
export function warnOfEarlierCuts<Context>({ history, handle }: Run<Context>): void {
  const newest = history.parts.at(-1)?.content ?? [];
  const blocks = newest.flatMap(({ toolResult }) => toolResult?.content ?? []);
  if (blocks.some(({ text = "" }) => text.search(CUT_NOTICE) >= 0)) handle.warn(RESULT_CUT);
}

function incomplete(why: string): ConversationError {
  return new ConversationError("incomplete_input", `The run has no answer. ${why}`);
}
