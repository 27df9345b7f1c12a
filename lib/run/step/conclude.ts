import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { OPENINGS, type ReplyPart } from "../../history/parts.js";
import { textOf } from "../../support/converse/blocks.js";
import { citationsIn } from "../../support/converse/citations.js";
import { stateOfReply } from "../../support/converse/stop-reasons.js";
import { RESULT_CUT, type Warning } from "../../support/converse/warnings.js";
import { CUT_NOTICE } from "../../support/cut-text.js";
import { ConversationError } from "../../support/errors/conversation-error.js";
import { deepCopy } from "../../support/values.js";
import { listProblems } from "../../tools/schemas/validator.js";
import type { ModelOutcome } from "../hooks.js";
import type { Ending } from "../result.js";
import type { Run } from "../run.js";

type Reply = Pick<ReplyPart, "content" | "stopReason" | "state">;

type Judgement = { ending: Ending; problems?: undefined } | { ending?: undefined; problems: string };

export function interruptedEnding({
  content,
  stopReason,
  state = stateOfReply({ stopReason }),
}: Reply): Ending | undefined {
  switch (state) {
    case "cut":
      return { status: "max_tokens", partialText: textOf(content) };
    case "blocked":
      return { status: "blocked", text: textOf(content) };
    case "malformed":
      throw new ConversationError(
        "invalid_output",
        `A middleware gave a ${stopReason} reply. Have it call next again.`,
      );
    case "whole":
      return undefined;
  }
}

/** Accepts the newest answer, or asks for a correction if it does not fit `output`. */
export function concludeAnswer(run: Run, { ending, problems }: Judgement): Ending | undefined {
  if (ending) return ending;
  // It is recorded even if this run gives up, so that the question counts as unanswered.
  const text = `${OPENINGS.wrongAnswer} ${problems}. Give the whole answer again, corrected.`;
  run.journal.record({ type: "correction", content: run.handover.repairer.prompt([{ text }]) });
  if (run.output?.takeCorrection()) return undefined;
  throw unfit(problems, "Describe the fields in the schema, simplify it, or use another model.");
}

/** These are about one call, and say nothing of its answer. */
const ABOUT_THE_CALL: Warning["code"][] = ["cache_broken", "too_late"];

/** The caller may never get this run's result, and then hears of these when it asks again. */
export function warningsOnAnswer({ tally }: Run): Warning[] | undefined {
  const warnings = tally.warnings.filter(({ code }) => !ABOUT_THE_CALL.includes(code));
  return warnings.length > 0 ? deepCopy(warnings) : undefined;
}

/** Gives a stored answer again. */
export async function concludeAgain(run: Run, reply: ReplyPart): Promise<Ending | undefined> {
  run.tally.noteReply({ stopReason: reply.stopReason });
  run.tally.content = reply.content;
  reply.warnings?.forEach(run.warn);
  failIfIncomplete(run);
  noteCitations(run, reply.content);
  if (reply.limit) return { status: reply.limit, partialText: textOf(reply.content) };
  const judgement = await judge(run, reply);
  const isLook = run.command === "look";
  if (run.history.parts.at(-1) === reply && !isLook) return concludeAnswer(run, judgement);
  const { ending, problems } = judgement;
  if (ending || isLook) return ending ?? { status: "max_steps" };
  throw unfit(problems, "It is a stored answer. To have a new one written, pass regenerate.");
}

export async function judge({ output, lifetime }: Run, reply: Reply): Promise<Judgement> {
  const interrupted = interruptedEnding(reply);
  if (interrupted) return { ending: interrupted };
  const verdict = output ? await lifetime.bounded(output.read(reply.content)) : { value: undefined };
  if (verdict.problems) return { problems: listProblems(verdict.problems) };
  return { ending: { status: "done", text: textOf(reply.content), output: verdict.value } };
}

export function noteCitations({ tally, emit }: Run, answer: ContentBlock[]): void {
  tally.citations = deepCopy(citationsIn(answer));
  for (const citation of tally.citations) emit({ type: "citation", ...citation });
}

function unfit(problems: string, advice: string): ConversationError {
  return new ConversationError(
    "invalid_output",
    `The answer does not fit the output schema (${problems}). ${advice}`,
  );
}

/** Ends a run whose answer the caller could not trust. A reply that has just come is dropped, so none of its calls run. */
export function failIfIncomplete(
  { options: { failOn }, tally }: Run,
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
export function warnOfEarlierCuts({ history, handle }: Run): void {
  const newest = history.parts.at(-1)?.content ?? [];
  const blocks = newest.flatMap(({ toolResult }) => toolResult?.content ?? []);
  if (blocks.some(({ text = "" }) => text.search(CUT_NOTICE) >= 0)) handle.warn(RESULT_CUT);
}

function incomplete(why: string): ConversationError {
  return new ConversationError("incomplete_input", `The run has no answer. ${why}`);
}
