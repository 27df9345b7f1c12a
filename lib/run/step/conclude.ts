import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { OPENINGS } from "../../history/own-texts.js";
import type { ReplyPart } from "../../history/parts.js";
import { textOf } from "../../support/converse/blocks.js";
import { citationsIn } from "../../support/converse/citations.js";
import { stateOfReply } from "../../support/converse/stop-reasons.js";
import { ConversationError } from "../../support/errors/conversation-error.js";
import { deepCopy } from "../../support/values.js";
import { listProblems } from "../../tools/schemas/validator.js";
import type { Ending } from "../result.js";
import type { Run } from "../run.js";
import { failIfIncomplete } from "./fail-on.js";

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
export function concludeAnswer<Context>(
  run: Run<Context>,
  { ending, problems }: Judgement,
): Ending | undefined {
  if (ending) return ending;
  // It is recorded even if this run gives up, so that the question counts as unanswered.
  const text = `${OPENINGS.wrongAnswer} ${problems}. Give the whole answer again, corrected.`;
  run.journal.record({ type: "correction", content: run.handover.repairer.prompt([{ text }]) });
  if (run.output?.takeCorrection()) return undefined;
  throw unfit(problems);
}

/** Gives a stored answer again. */
export async function concludeAgain<Context>(
  run: Run<Context>,
  reply: ReplyPart,
): Promise<Ending | undefined> {
  run.tally.noteReply({ stopReason: reply.stopReason });
  run.tally.content = reply.content;
  failIfIncomplete(run);
  noteCitations(run, reply.content);
  if (reply.limit) return { status: reply.limit, partialText: textOf(reply.content) };
  const judgement = await judge(run, reply);
  const isLook = run.command === "look";
  if (run.history.parts.at(-1) === reply && !isLook) return concludeAnswer(run, judgement);
  const { ending, problems } = judgement;
  if (ending || isLook) return ending ?? { status: "max_steps" };
  throw unfit(problems);
}

export async function judge<Context>({ output, lifetime }: Run<Context>, reply: Reply): Promise<Judgement> {
  const interrupted = interruptedEnding(reply);
  if (interrupted) return { ending: interrupted };
  const verdict = output ? await lifetime.bounded(output.read(reply.content)) : { value: undefined };
  if (verdict.problems) return { problems: listProblems(verdict.problems) };
  const ending: Ending = { status: "done", text: textOf(reply.content), output: verdict.value };
  return { ending };
}

export function noteCitations<Context>({ tally, emit }: Run<Context>, answer: ContentBlock[]): void {
  tally.citations = deepCopy(citationsIn(answer));
  for (const citation of tally.citations) emit({ type: "citation", ...citation });
}

function unfit(problems: string): ConversationError {
  const advice = "Describe the fields in the schema, simplify it, or use another model.";
  return new ConversationError(
    "invalid_output",
    `The answer does not fit the output schema (${problems}). ${advice}`,
  );
}
