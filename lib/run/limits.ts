// The ways in which a caller ends a run before the model has answered.
import { callsOf, factsOf, OPENINGS } from "../history/parts.js";
import { blocksOf, isBlank, textOf } from "../support/converse/blocks.js";
import { withoutMark } from "../support/converse/names.js";
import { withInstruction } from "../view/blocks.js";
import { resultEvent } from "./events.js";
import type { Ending } from "./result.js";
import type { Run } from "./run.js";
import { ask } from "./step/ask.js";
import { noteCitations, warningsOnAnswer } from "./step/conclude.js";
import { planStep } from "./step/plan.js";
import type { Turn } from "./turn/turn.js";

export type Limit = "max_steps" | "token_budget";

const ASK_FOR_LAST_ANSWER = `${OPENINGS.lastAnswer} Give your best answer from what you have so far, and say what is still open.`;

export function limitReached({ options, command, lifetime, tally }: Run): Limit | "deadline" | undefined {
  const { maxSteps = 20 } = options;
  lifetime.throwIfStopping();
  if (!lifetime.hasTimeFor(1)) return "deadline";
  if (command !== "run" || tally.totals.steps >= maxSteps) return "max_steps";
  return tally.isSpent() ? "token_budget" : undefined;
}

/** The tools stay in the request, since taking them out would lose the prompt cache. No call of the reply is kept. */
export async function askForLastAnswer(run: Run, limit: Limit): Promise<Ending> {
  const plan = await planStep(run);
  const { toolConfig } = plan.request;
  const { hookMessages } = run;
  const messages = hookMessages.handOut(
    withInstruction(hookMessages.takeBack(plan.request.messages), ASK_FOR_LAST_ANSWER),
  );
  const request = { ...plan.request, messages, toolConfig: toolConfig && { tools: toolConfig.tools } };
  const { response, state } = await ask(run, { ...plan, request }, { dropsCalls: true });

  // Reasoning was signed for a request that the history will not hold.
  const said = blocksOf(response.output?.message).filter((block) => block.text ?? block.citationsContent);
  run.tally.content = said;
  const partialText = state === "blocked" ? "" : textOf(said);
  if (!isBlank(partialText)) {
    const { content } = run.handover.repairer.reply(said);
    const { stopReason } = response;
    run.journal.record({ type: "reply", content, stopReason, state, limit, warnings: warningsOnAnswer(run) });
    noteCitations(run, said);
  }
  return { status: limit, partialText };
}

/** For a turn that has just been answered. Its results come from the journal, since an earlier run may have kept some. */
export async function stopIfWanted(run: Run, turn?: Turn): Promise<Ending | undefined> {
  const { stopWhen } = run.options;
  if (!stopWhen) return undefined;
  const { parts, openTurn } = run.history;
  const [reply, answered] = parts.slice(-2);
  if (!reply || openTurn || answered?.kind !== "results") return undefined;

  const names = new Map(
    [...callsOf(reply), ...(turn?.calls ?? [])].map(({ toolUseId, name }) => [toolUseId, name]),
  );
  const results = answered.content.flatMap(({ toolResult }) => {
    const { toolUseId = "" } = toolResult ?? {};
    const name = withoutMark(names.get(toolUseId) ?? "");
    return toolResult ? resultEvent(name, toolResult, factsOf(answered, toolUseId)) : [];
  });
  const isWanted = await run.lifetime.bounded(
    stopWhen(run.handover.withMessages({ step: run.tally.step, results })),
  );
  return isWanted ? { status: "stopped", results } : undefined;
}
