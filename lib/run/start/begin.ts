import { OPENINGS } from "../../history/parts.js";
import { outerIdOf } from "../../support/converse/decisions.js";
import { deepCopy } from "../../support/values.js";
import { stopIfWanted } from "../limits.js";
import type { Ending } from "../result.js";
import type { Run } from "../run.js";
import { deliver } from "../step/arrivals.js";
import { concludeAgain, warnOfEarlierCuts } from "../step/conclude.js";
import { outputSchemaOf } from "../step/output.js";
import { close, keepLateResults } from "../turn/overtaken.js";
import { resume } from "../turn/resume.js";
import { finishTurn } from "../turn/turn.js";
import { decideStart } from "./decide.js";

/** Loads the history, settles what an earlier run left, and adds the new question. Without an ending, the model is asked. */
export async function begin(run: Run): Promise<Ending | undefined> {
  const { options, journal, handover } = run;
  const repairs = await handover.load();
  const { history } = run;
  if (repairs.length > 0) run.emit({ type: "repair", repairs });
  run.output = await outputSchemaOf(options);

  const { promptId, decisions } = options;
  const known = await journal.historyWith({
    promptId,
    toolUseIds: Object.keys(decisions || {}).map(outerIdOf),
  });
  const start = decideStart(options, known, journal, run.warn);
  const { answer, goBack, question } = start;
  if (answer) return concludeAgain(run, answer);
  if (start.ending) return start.ending;
  if (start.late?.length) await keepLateResults(run, start.late);
  if (goBack) {
    if (history.openTurn?.isClaimed) await close(run, history.openTurn, "unknown");
    // Calls that have finished stand. Those that only wait are void.
    else if (history.openTurn?.results.size || history.openTurn?.agents.size)
      await close(run, history.openTurn, "not_run");
    journal.record(goBack);
  }
  if (start.doubtsAnswer)
    journal.record({
      type: "correction",
      content: [{ text: `${OPENINGS.doubtfulAnswer} Give the whole answer again.` }],
    });

  const resumed = history.openTurn ? await resume(run, history.openTurn, question !== undefined) : {};
  let ending = resumed.turn ? await finishTurn(run, resumed.turn) : resumed.ending;
  // A new question is still to be answered, whatever came of the turn before it.
  if (!question && (resumed.turn ?? start.isRetry)) ending ??= await stopIfWanted(run, resumed.turn);
  // A sub-agent that was resumed has paused again.
  if (question && history.openTurn && ending && "pending" in ending) {
    await close(run, history.openTurn, "not_run");
    ending = undefined;
  }
  if (question && !history.openTurn) {
    // A message whose own exchange is gone, as after an edit, goes with the one that takes its place.
    deliver(run, goBack || !history.question ? ["late"] : ["late", "steering"]);
    const content = handover.repairer.prompt(question.content);
    journal.record({ type: "question", ...question, content, at: Date.now() });
  }
  keepMetadata(run, question?.promptId ?? options.regenerate ?? promptId);
  if (!ending) warnOfEarlierCuts(run);
  return ending;
}

/** A question that a paused turn has kept out must not leave its metadata on the one before. */
function keepMetadata({ options, journal, history }: Run, promptId: string | undefined): void {
  const { promptMetadata } = options;
  const isNewest = promptId === undefined || promptId === history.question?.promptId;
  if (promptMetadata && isNewest) journal.record({ type: "metadata", metadata: deepCopy(promptMetadata) });
}
