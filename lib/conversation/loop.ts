import { NoTimeToRetry } from "../bedrock/failures.js";
import { blocksOf, clientCalls } from "../messages/blocks.js";
import { ConversationError } from "../messages/conversation-error.js";
import { markFlawedCalls } from "../messages/pairing.js";
import { unknownTool } from "../messages/tool-failure.js";
import { deepCopy } from "../support/values.js";
import { refusalOfReply } from "../tools/reply.js";
import { Asker } from "./ask.js";
import { concludeAgain, concludeAnswer, interruptedEnding, judge } from "./conclude.js";
import { mayWithdraw } from "./intent.js";
import { open } from "./opening.js";
import { offeredTools, planStep } from "./plan.js";
import type { Ending } from "./result.js";
import { pause } from "./resume.js";
import { review } from "./review.js";
import type { Run } from "./run.js";
import { answer, readTurn, type Turn } from "./turn.js";

/** The one loop, streamed or not. */
export async function loop<Context>(run: Run<Context>): Promise<Ending> {
  try {
    const asker = new Asker(run);
    let ending = await begin(run);
    while (!ending) {
      await run.journal.save();
      await run.waitForReader();
      ending = limitReached(run) ?? (await step(run, asker));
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
    tally.noteReply(opening.answer.stopReason);
    return concludeAgain(run, opening.answer);
  }
  const ending = opening.ending ?? (opening.turn && (await finishTurn(run, opening.turn)));
  if (opening.question && !journal.state.openTurn) {
    const content = history.repairer.prompt(opening.question.content);
    journal.record({ type: "question", ...opening.question, content, at: Date.now() });
  }
  return ending;
}

/** Plans, asks the model, and takes its reply into the history. Without an ending, the model is asked again. */
async function step<Context>(run: Run<Context>, asker: Asker<Context>): Promise<Ending | undefined> {
  const { journal, tally } = run;
  tally.startStep();
  run.emit({ type: "step_start", step: tally.step });
  const plan = await planStep(run);
  const { response, withheld, state, isInputBlocked } = await asker.ask(plan);
  const { stopReason } = response;
  const written = blocksOf(response.output?.message);
  const interrupted = interruptedEnding({ content: written, stopReason, state });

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
    emitStep(run);
    return concludeAnswer(run, judgement);
  }

  const tools = offeredTools(run, plan, withheld);
  const read = await readTurn(run, clientCalls(content), tools, (toolUseId) => ({
    refusal: refusalOfReply(response, state) ?? flaws.get(toolUseId),
  }));
  const reviewed = await review(run, read);
  const { turn } = reviewed;
  if (reviewed.waiting.length > 0) {
    // The next run may offer more tools than this step did.
    const unknown = turn.calls.filter(({ name, refusal }) => !refusal && !tools.find(name));
    for (const { toolUseId, name } of unknown) flaws.set(toolUseId, unknownTool(name));
    journal.record({ type: "reply", content: markFlawedCalls({ content, flaws }), stopReason, state });
    return pause(run, reviewed);
  }

  journal.record({ type: "reply", content, stopReason, state });
  const ending = await finishTurn(run, turn);
  return interrupted ?? ending;
}

async function finishTurn<Context>(run: Run<Context>, turn: Turn<Context>): Promise<Ending | undefined> {
  const { isOutOfTime } = await answer(run, turn);
  await run.journal.save();
  if (run.journal.state.openTurn) run.lifetime.throwIfStopping();
  else emitStep(run);
  // Asking the model again would be no use if a tool could not start in the time that is left.
  return isOutOfTime ? { status: "deadline" } : undefined;
}

function limitReached<Context>({ options, lifetime, tally }: Run<Context>): Ending | undefined {
  const { maxSteps = 20, tokenBudget = Infinity } = options;
  const { steps, usage } = tally.totals;
  lifetime.throwIfStopping();
  if (!lifetime.hasTimeFor(1)) return { status: "deadline" };
  if (steps >= maxSteps) return { status: "max_steps" };
  return usage.totalTokens >= tokenBudget ? { status: "token_budget" } : undefined;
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
        return (copy ??= deepCopy(soFar));
      },
    };
  });
}
