import type { ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { NoTimeToRetry } from "../bedrock/refusals/failures.js";
import { isReply } from "../history/parts.js";
import { markFlawedCalls } from "../history/repair/pairing.js";
import { blocksOf, clientCalls, textOf } from "../support/converse/blocks.js";
import { ConversationError } from "../support/errors/conversation-error.js";
import { notRun, unknownTool } from "../support/errors/tool-failure.js";
import { refusalOfReply } from "../tools/reply.js";
import { holdsPlaceholder } from "../view/placeholders.js";
import { askForLastAnswer, limitReached, stopIfWanted, type Limit } from "./limits.js";
import type { Ending } from "./result.js";
import type { Run } from "./run.js";
import { begin } from "./start/begin.js";
import { mayWithdraw } from "./start/decide.js";
import { convictSuspect, deliver, suspectArrival } from "./step/arrivals.js";
import { ask } from "./step/ask.js";
import {
  concludeAgain,
  concludeAnswer,
  failIfIncomplete,
  interruptedEnding,
  judge,
  noteCitations,
  warningsOnAnswer,
} from "./step/conclude.js";
import { offeredTools, planStep } from "./step/plan.js";
import { pause } from "./turn/resume.js";
import { review } from "./turn/review.js";
import { emitStep, finishTurn, forwardedIn, readTurn } from "./turn/turn.js";

const COPIED_PLACEHOLDER =
  "its input holds a placeholder for text that is not shown. Write the real text in its place";

/** The one loop, streamed or not. A run that was steered as it answered `goesOn` with no new beginning. */
export async function loop(run: Run, { goesOn = false } = {}): Promise<Ending> {
  try {
    let ending = goesOn ? undefined : await begin(run);
    while (!ending) {
      await run.journal.save();
      await run.waitForReader();
      failIfIncomplete(run);
      const limit = limitReached(run);
      ending = await (limit ? endAt(run, limit) : step(run));
    }
    return ending;
  } catch (error) {
    const isAbort = error instanceof ConversationError && error.code === "aborted";
    if ((isAbort && run.lifetime.wasStoppedByDeadline) || error instanceof NoTimeToRetry)
      return { status: "deadline" };
    if (isAbort && run.lifetime.wasCancelled)
      return { status: "cancelled", ...(run.scannedText && { partialText: run.scannedText }) };
    throw error;
  }
}

/** Plans, asks the model, and takes its reply into the history. Without an ending, the model is asked again. */
async function step(run: Run): Promise<Ending | undefined> {
  const { journal } = run;
  deliver(run);
  startStep(run);
  const plan = await planStep(run);
  const outcome = await ask(run, plan).catch((error: unknown) => {
    if (error instanceof ConversationError && error.blamesContent) return error;
    throw error;
  });
  const isRefused = outcome instanceof ConversationError;
  if ((isRefused || outcome.isInputBlocked) && suspectArrival(run)) return withoutSuspect(run, outcome);
  if (isRefused) throw outcome;
  const { response, withheld, state, isInputBlocked } = outcome;
  if (!isInputBlocked) convictSuspect(run);
  const { stopReason } = response;
  const written = blocksOf(response.output?.message);
  const interrupted = interruptedEnding({ content: written, stopReason, state });
  run.tally.content = written;

  // Left in the history, a blocked question would block every later turn. A filter may also have meant the results before it.
  const isAfterResults = run.history.parts.findLast(({ kind }) => kind !== "question")?.kind === "results";
  if (
    isInputBlocked &&
    !(isAfterResults && stopReason === "content_filtered") &&
    mayWithdraw(run.options, run.history)
  ) {
    journal.record({ type: "withdraw", all: true, restores: true });
    return interrupted;
  }

  const { content, flaws } = run.handover.repairer.reply(written);
  if (clientCalls(content).length === 0) {
    // It is judged first, so that a run which fails in between leaves the question unanswered.
    const judgement = await judge(run, { content: written, stopReason, state });
    journal.record({ type: "reply", content, stopReason, state, warnings: warningsOnAnswer(run) });
    if (judgement.ending) noteCitations(run, written);
    emitStep(run);
    return concludeAnswer(run, judgement);
  }

  for (const { toolUseId = "", input } of clientCalls(content))
    if (holdsPlaceholder(input)) flaws.set(toolUseId, notRun(COPIED_PLACEHOLDER));
  // The calls have the ids that the history and `pending` know.
  run.tally.content = content;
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

/** The model is asked again, unless the history now ends in an answer. */
async function withoutSuspect(
  run: Run,
  outcome: ConversationError | { response: ConverseResponse },
): Promise<Ending | undefined> {
  const last = run.history.parts.at(-1);
  const answer = last && isReply(last) ? last : undefined;
  // This run was only for what has been withdrawn, so that answer is not its own.
  if (!last || (answer && run.tally.step === 1)) {
    if (outcome instanceof ConversationError) throw outcome;
    return { status: "blocked", text: textOf(blocksOf(outcome.response.output?.message)) };
  }
  // What a stream has shown of this step is a guardrail's message.
  run.emit({ type: "retry", attempt: 1, delayMs: 0, error: undefined });
  return answer && concludeAgain(run, answer);
}

async function endAt(run: Run, limit: Limit | "deadline"): Promise<Ending> {
  if (!run.options.lastAnswer || limit === "deadline" || run.command !== "run") return { status: limit };
  startStep(run);
  const ending = await askForLastAnswer(run, limit);
  emitStep(run);
  return ending;
}

function startStep({ emit, tally }: Run): void {
  tally.step++;
  emit({ type: "step_start", step: tally.step });
}
