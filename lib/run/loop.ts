import { NoTimeToRetry } from "../bedrock/refusals/failures.js";
import { blocksOf, clientCalls, copyMessages } from "../support/converse/blocks.js";
import { ConversationError } from "../support/errors/conversation-error.js";
import { markFlawedCalls } from "../history/repair/pairing.js";
import { notRun, unknownTool } from "../support/errors/tool-failure.js";
import { refusalOfReply } from "../tools/reply.js";
import { Asker } from "./step/ask.js";
import { concludeAgain, concludeAnswer, interruptedEnding, judge, noteCitations } from "./step/conclude.js";
import { failIfIncomplete, warnOfEarlierCuts } from "./step/fail-on.js";
import { mayWithdraw } from "./start/decide.js";
import { askForLastAnswer, limitReached, stopIfWanted, type Limit } from "./limits.js";
import { open } from "./start/begin.js";
import { offeredTools, planStep } from "./step/plan.js";
import type { Ending } from "./result.js";
import { pause } from "./turn/resume.js";
import { review } from "./turn/review.js";
import type { Run } from "./run.js";
import { answer, forwardedIn, readTurn, type Turn } from "./turn/turn.js";

/** The one loop, streamed or not. */
export async function loop<Context>(run: Run<Context>): Promise<Ending> {
  try {
    const asker = new Asker(run);
    let ending = await begin(run);
    if (!ending) warnOfEarlierCuts(run);
    while (!ending) {
      await run.journal.save();
      await run.waitForReader();
      failIfIncomplete(run);
      const limit = limitReached(run);
      ending = await (limit ? endAt(run, asker, limit) : step(run, asker));
    }
    return ending;
  } catch (error) {
    const wasCut =
      error instanceof ConversationError && error.code === "aborted" && run.lifetime.wasStoppedByDeadline;
    if (wasCut || error instanceof NoTimeToRetry) return { status: "deadline" };
    throw error;
  }
}

/** Settles what an earlier run left, and adds the new question. Without an ending, the model is asked. */
async function begin<Context>(run: Run<Context>): Promise<Ending | undefined> {
  const { journal, history, tally } = run;
  const opening = await open(run);
  if (opening.answer) {
    tally.noteReply({ stopReason: opening.answer.stopReason });
    tally.noteContent(opening.answer.content);
    failIfIncomplete(run);
    return concludeAgain(run, opening.answer);
  }
  let ending = opening.ending;
  if (opening.turn) {
    ending = await finishTurn(run, opening.turn);
    // A new question is still to be answered, whatever came of the turn before it.
    if (!opening.question) ending ??= await stopIfWanted(run, opening.turn);
  }
  if (!opening.turn && !opening.question && isRetry(run)) ending ??= await stopIfWanted(run);
  if (opening.question && !journal.state.openTurn) {
    const content = history.repairer.prompt(opening.question.content);
    journal.record({ type: "question", ...opening.question, content, at: Date.now() });
  }
  return ending;
}

/** The caller may have lost the response of a run that stopped. One that only says "go on" has none of these. */
function isRetry<Context>({ options: { prompt, promptId, decisions }, journal }: Run<Context>): boolean {
  return journal.isStored && (prompt ?? promptId ?? decisions) !== undefined;
}

/** Plans, asks the model, and takes its reply into the history. Without an ending, the model is asked again. */
async function step<Context>(run: Run<Context>, asker: Asker<Context>): Promise<Ending | undefined> {
  const { journal } = run;
  startStep(run);
  const plan = await planStep(run);
  const { response, withheld, state, isInputBlocked } = await asker.ask(plan);
  const { stopReason } = response;
  const written = blocksOf(response.output?.message);
  const interrupted = interruptedEnding({ content: written, stopReason, state });
  run.tally.noteContent(written);

  // Left in the history, a blocked question would block every later turn.
  if (isInputBlocked && mayWithdraw(run.options, journal)) {
    journal.record({ type: "withdraw", all: true });
    return interrupted;
  }

  const { content, flaws } = run.history.repairer.reply(written);
  if (clientCalls(content).length === 0) {
    // It is judged first, so that a run which fails in between leaves the question unanswered.
    const judgement = await judge(run, { content: written, stopReason, state });
    journal.record({ type: "reply", content, stopReason, state });
    if (judgement.ending) noteCitations(run, written);
    emitStep(run);
    return concludeAnswer(run, judgement);
  }

  // The calls have the ids that the history and `pending` know.
  run.tally.noteContent(content);
  const tools = offeredTools(run, plan, withheld);
  const read = await readTurn(run, clientCalls(content), tools, (toolUseId) => ({
    refusal: refusalOfReply(response, state) ?? flaws.get(toolUseId),
  }));
  const reviewed = await review(run, read);
  const { turn } = reviewed;
  const reply = { type: "reply", stopReason, state, forwarded: forwardedIn(content, turn) } as const;
  if (reviewed.waiting.length > 0) {
    // The next run may offer more tools than this step did.
    for (const { toolUseId, name } of turn.calls.filter(({ refusal }) => !refusal)) {
      const tool = tools.find(name);
      if (!tool) flaws.set(toolUseId, unknownTool(name));
      if (tool?.gateway === "calls") flaws.set(toolUseId, notRun("it named no tool that was offered"));
    }
    journal.record({ ...reply, content: markFlawedCalls({ content, flaws }) });
    return pause(run, reviewed);
  }

  journal.record({ ...reply, content });
  const ending = await finishTurn(run, turn);
  return interrupted ?? ending ?? stopIfWanted(run, turn);
}

async function endAt<Context>(
  run: Run<Context>,
  asker: Asker<Context>,
  limit: Limit | "deadline",
): Promise<Ending> {
  const { lastAnswer, maxSteps } = run.options;
  if (!lastAnswer || limit === "deadline" || maxSteps === 0) return { status: limit };
  startStep(run);
  const ending = await askForLastAnswer(run, asker, limit);
  emitStep(run);
  return ending;
}

async function finishTurn<Context>(run: Run<Context>, turn: Turn<Context>): Promise<Ending | undefined> {
  const { isOutOfTime } = await answer(run, turn);
  await run.journal.save();
  if (run.journal.state.openTurn) run.lifetime.throwIfStopping();
  else emitStep(run);
  // Asking the model again would be no use if a tool could not start in the time that is left.
  return isOutOfTime ? { status: "deadline" } : undefined;
}

function startStep<Context>({ emit, tally }: Run<Context>): void {
  tally.startStep();
  emit({ type: "step_start", step: tally.step });
}

function emitStep<Context>({ emit, tally, journal }: Run<Context>): void {
  emit(() => {
    const { usage, stopReason } = tally.totals;
    const soFar = journal.state.messages;
    let copy: typeof soFar | undefined;
    return {
      type: "step",
      step: tally.step,
      stopReason,
      usage,
      // An observer gets a copy, which is made only if it looks.
      get messages() {
        return (copy ??= copyMessages(soFar));
      },
    };
  });
}
