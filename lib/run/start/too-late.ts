import { isApproved, isExternalOutcome } from "../../support/converse/decisions.js";
import { isQuestion } from "../../history/parts.js";
import { isSame, readPrompt } from "./decide.js";
import type { Run } from "../run.js";

/** A repeated call is answered from the history. If it said something else than the first, its caller must hear that. */
export function warnIfTooLate<Context>({ options, journal, handle }: Run<Context>): void {
  const { parts } = journal.state;
  const { prompt, promptId, replace, decisions = {} } = options;

  const known = parts.filter(isQuestion).find((question) => question.promptId === promptId);
  const content = known && !replace ? readPrompt(prompt) : undefined;
  if (content && !isSame({ content }, known)) {
    handle.warn({
      code: "too_late",
      message: "Another prompt has this promptId. To change it, use replace.",
    });
  }

  for (const [toolUseId, decision] of Object.entries(decisions)) {
    const part = parts.findLast(({ content }) =>
      content.some(({ toolResult }) => toolResult?.toolUseId === toolUseId),
    );
    if (part?.kind !== "results" || !part.outcomes) continue;
    const hasRun = part.outcomes.get(toolUseId) !== "not_run";
    if (hasRun === (isApproved(decision) || isExternalOutcome(decision))) continue;
    handle.warn({
      code: "too_late",
      message: `The call ${toolUseId} ${hasRun ? "had run" : "was closed"} before this decision.`,
    });
  }
}
