import { OPENINGS } from "../../history/plain.js";
import { Overtaken } from "../../journal/log.js";
import { pendingIn } from "../../history/open-turn.js";
import { answerFrom, isQuestion } from "../../history/parts.js";
import { readIntent, unknownQuestion, type Intent } from "./decide.js";
import { pausedOn } from "../result.js";
import { close, resume, type Resumption } from "../turn/resume.js";
import type { Run } from "../run.js";
import { warnIfTooLate } from "./too-late.js";

/** Where the loop starts: at an ending, at an answer that is there already, at a resumed turn, or at the model. */
export interface Opening<Context> extends Resumption<Context>, Pick<Intent, "answer" | "question"> {}

export async function open<Context>(run: Run<Context>): Promise<Opening<Context>> {
  const { options, journal } = run;
  const { state } = journal;
  if (journal.isStored && isLook(run)) return look(run);
  if (journal.isBusy) throw new Overtaken();

  const { answer, goBack, question } = readIntent(options, state, journal.isStored);
  warnIfTooLate(run);
  if (answer) return { answer };
  if (goBack) {
    if (state.openTurn?.isClaimed) await close(run, state.openTurn, "unknown");
    // Calls that have finished stand. Those that only wait are void.
    else if (state.openTurn?.results.size) await close(run, state.openTurn, "not_run");
    journal.record(goBack);
  }
  if (state.openTurn) return { ...(await resume(run, state.openTurn, question !== undefined)), question };

  // Only a store knows whether a last answer was whole. With neither option, the caller wrote it as the start of one.
  if (
    !question &&
    !journal.isStored &&
    state.parts.at(-1)?.kind === "reply" &&
    (options.decisions ?? run.output)
  ) {
    journal.record({
      type: "correction",
      content: [{ text: `${OPENINGS.doubtfulAnswer} Give the whole answer again.` }],
    });
  }
  return { question };
}

export function isLook<Context>({ options }: Run<Context>): boolean {
  const { maxSteps, prompt, regenerate, decisions = {} } = options;
  return maxSteps === 0 && prompt === undefined && !regenerate && Object.keys(decisions).length === 0;
}

/** Takes no lease, and writes nothing. */
async function look<Context>(run: Run<Context>): Promise<Opening<Context>> {
  const { state, isBusy } = run.journal;
  const { openTurn, parts } = state;
  const { promptId } = run.options;
  const asked = promptId === undefined ? parts.findLastIndex(isQuestion) : state.indexOfQuestion(promptId);
  if (promptId !== undefined && asked < 0) throw unknownQuestion("promptId", promptId);
  const answer = answerFrom(parts, asked);
  if (answer && !openTurn) return { answer };
  if (isBusy || openTurn?.isClaimed) return { ending: { status: "max_steps" } };
  if (openTurn?.hasPaused && !openTurn.savedPending && openTurn.decisions.size === 0)
    return resume(run, openTurn, false);
  return { ending: openTurn ? pausedOn(pendingIn(openTurn)) : { status: "max_steps" } };
}
