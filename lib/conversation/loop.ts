import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { textOf } from "../messages/blocks.js";
import { ConversationError } from "../messages/conversation-error.js";
import { markFlawedCalls } from "../messages/pairing.js";
import { interruptionOf } from "../messages/stop-reasons.js";
import { listProblems } from "../tools/schemas/validator.js";
import { reviewTurn } from "./approval.js";
import { modelOf } from "./ask-model.js";
import { open } from "./opening.js";
import { CORRECTION } from "./output.js";
import type { Ending } from "./result.js";
import type { Run } from "./run.js";
import { answerTurn, toTurn } from "./turn.js";

const MAX_CORRECTIONS = 2;

/** The one loop, streamed or not. */
export async function loop(run: Run): Promise<Ending> {
  const { pending, answer, asked } = await open(run);
  if (pending) return { status: "needs_approval", pending };
  const askModel = modelOf(run, asked);
  let ending = answer && (interruption(run, answer) ?? (await conclude(run, answer)));

  while (!ending) {
    await run.waitForReader();
    ending = run.limitReached() ?? (await step(run, await askModel()));
  }
  return ending;
}

/** Takes one reply into the history. Without an ending, the model is asked again. */
async function step(run: Run, reply: ContentBlock[]): Promise<Ending | undefined> {
  const { history } = run;
  const interrupted = interruption(run, reply);
  // Left in the history, a blocked question would block every later turn.
  if (interrupted?.status === "blocked" && run.steps === 1 && history.dropQuestion()) return interrupted;
  history.keepPrompt();

  const sendable = run.repairer.reply(reply);
  const turn = await toTurn(run, sendable);
  const { waiting } = await reviewTurn(run, turn);
  if (waiting.length > 0) {
    history.add("assistant", markFlawedCalls(sendable));
    return { status: "needs_approval", pending: waiting };
  }

  await answerTurn(run, turn);
  await history.save(run.stopReason);
  run.emitStep();
  return interrupted ?? (turn.calls.length === 0 ? conclude(run, reply) : undefined);
}

function interruption({ stopReason }: Run, reply: ContentBlock[]): Ending | undefined {
  switch (interruptionOf(stopReason)) {
    case "cut":
      return { status: "max_tokens", partialText: textOf(reply) };
    case "blocked":
      return { status: "blocked", text: textOf(reply) };
    case "malformed":
      throw new ConversationError(
        "invalid_output",
        `A middleware gave a ${stopReason} reply. Have it call next again.`,
      );
    case undefined:
      return undefined;
  }
}

/** Accepts an answer, or asks for a correction if it does not fit `output`. */
async function conclude(run: Run, answer: ContentBlock[]): Promise<Ending | undefined> {
  const text = textOf(answer);
  const verdict = run.output ? await run.bounded(run.output.read(answer)) : { value: undefined };
  if (!verdict.problems) return { status: "done", text, output: verdict.value };

  const problems = listProblems(verdict.problems);
  if (run.corrections++ === MAX_CORRECTIONS) {
    const advice = "Describe the fields in the schema, simplify it, or use another model.";
    throw new ConversationError(
      "invalid_output",
      `The answer does not fit the output schema (${problems}). ${advice}`,
    );
  }
  const correction = `${CORRECTION} ${problems}. Give the whole answer again, corrected.`;
  run.history.add("user", run.repairer.prompt([{ text: correction }]));
  return undefined;
}
