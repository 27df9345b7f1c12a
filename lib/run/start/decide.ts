// The one place that decides how a run starts. It only reads, which is what makes calling again with the same options safe.
import type { History } from "../../history/history.js";
import { pendingIn } from "../../history/open-turn.js";
import {
  answerFrom,
  factsOf,
  isQuestion,
  type Draft,
  type Question,
  type ReplyPart,
} from "../../history/parts.js";
import type { Change } from "../../journal/changes.js";
import type { Journal } from "../../journal/journal.js";
import { Overtaken } from "../../journal/log.js";
import { clientCalls } from "../../support/converse/blocks.js";
import { isApproved, isExternalOutcome } from "../../support/converse/decisions.js";
import type { Warn, Warning } from "../../support/converse/warnings.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import type { ConversationOptions } from "../options.js";
import { pausedOn, type Ending } from "../events.js";
import { isSame, readPrompt } from "./prompt.js";

export type Command = "run" | "look" | "decide";

/** What a call asks for, given what the conversation holds already. With none of these it goes on. */
export interface Start {
  /** It has been answered before, so the answer is given again. */
  answer?: ReplyPart | undefined;
  /** There is nothing to do but say how things stand. */
  ending?: Ending;
  goBack?: Change & { type: "regenerate" | "replace" };
  /** A question that the conversation does not have yet. */
  question?: Omit<Draft<Question>, "kind" | "at"> | undefined;
  /** The history ends in an answer that may have been cut. */
  doubtsAnswer?: boolean;
  /** It repeats an earlier call, whose caller may have lost the response. */
  isRetry?: boolean;
}

export function commandOf({
  command,
  maxSteps,
  prompt,
  regenerate,
  decisions,
}: ConversationOptions): Command {
  if (command || maxSteps !== 0) return command ?? "run";
  return prompt === undefined && !regenerate && Object.keys(decisions ?? {}).length === 0 ? "look" : "decide";
}

export function decideStart(
  options: ConversationOptions,
  history: History,
  { isStored, isBusy }: Journal,
  warn: Warn,
): Start {
  if (isStored && commandOf(options) === "look") return looking(options, history, isBusy);
  if (isBusy) throw new Overtaken();
  const { prompt, promptId, regenerate, replace, modelId, decisions } = options;
  const content = readPrompt(prompt);
  const decided = Object.keys(decisions ?? {}).map((id) => indexOfCall(id, history));
  const question = content && { content, promptId: promptId ?? crypto.randomUUID(), replaces: replace };
  tooLateIn(options, question, history).forEach(warn);

  if (!question && history.parts.length === 0 && !regenerate) {
    // A prompt ARN brings its own messages.
    if (modelId?.includes(":prompt/")) return {};
    throw invalidRequest("There is nothing to send. Pass a prompt.");
  }
  if (!isStored) {
    // A plain history has no ids, and does not say whether its last answer was whole.
    // With neither option, the caller wrote that answer as the start of one.
    const endsInAnswer = history.parts.at(-1)?.kind === "reply" && !history.openTurn;
    return { question, doubtsAnswer: !question && endsInAnswer && Boolean(decisions ?? options.output) };
  }
  const isRetry = (prompt ?? promptId ?? decisions) !== undefined;
  if (regenerate) return { ...regenerating(regenerate, history, decided), isRetry };
  if (question && replace) return { ...replacing(replace, question, promptId, history), isRetry };
  return { ...asking(question, promptId, history, decided), isRetry };
}

/** Only a question that the model has never taken. One that is being regenerated had an answer. */
export function mayWithdraw({ regenerate }: ConversationOptions, { parts }: History): boolean {
  return !regenerate && parts.at(-1)?.kind === "question";
}

/** Takes no lease, and writes nothing. */
function looking({ promptId }: ConversationOptions, history: History, isBusy: boolean): Start {
  const { openTurn, parts } = history;
  const asked = promptId === undefined ? parts.findLastIndex(isQuestion) : history.indexOfQuestion(promptId);
  if (promptId !== undefined && asked < 0) throw unknownQuestion("promptId", promptId);
  const answer = answerFrom(parts, asked);
  if (answer && !openTurn) return { answer };
  if (isBusy || !openTurn || openTurn.isClaimed) return { ending: { status: "max_steps" } };
  // Version 1 did not save what waits, so that has to be checked anew.
  const isUnsaid = openTurn.hasPaused && !openTurn.savedPending && openTurn.decisions.size === 0;
  return isUnsaid ? {} : { ending: pausedOn(pendingIn(openTurn)) };
}

function asking(
  question: Start["question"],
  promptId: string | undefined,
  history: History,
  decided: number[],
): Start {
  const known = promptId === undefined ? -1 : history.indexOfQuestion(promptId);
  if (known >= 0) return { answer: answerFrom(history.parts, known) };
  if (promptId !== undefined && (!question || history.hadQuestion(promptId)))
    throw unknownQuestion("promptId", promptId);
  if (question) {
    const isRepeated =
      promptId === undefined && history.hasUnansweredQuestion && isSame(question, history.question);
    return isRepeated ? {} : { question };
  }
  if (decided.length > 0) return { answer: answerFrom(history.parts, Math.max(...decided)) };
  if (history.openTurn || history.hasUnansweredQuestion || history.parts.at(-1)?.kind === "results")
    return {};
  throw invalidRequest(
    "Nothing is unanswered. Pass a prompt, or read the conversation with loadConversation.",
  );
}

function regenerating(promptId: string, history: History, decided: number[]): Start {
  const index = history.indexOfQuestion(promptId);
  if (index < 0) throw unknownQuestion("regenerate", promptId);
  // The decisions are for calls that an earlier try at this regeneration made.
  if (decided.length > 0) return { answer: answerFrom(history.parts, Math.max(index, ...decided)) };
  const isUnderWay =
    history.question?.promptId === promptId && history.hasUnansweredQuestion && !history.openTurn;
  return isUnderWay ? {} : { goBack: { type: "regenerate", promptId } };
}

function replacing(
  replace: string,
  question: NonNullable<Start["question"]>,
  givenId: string | undefined,
  history: History,
): Start {
  const isEarlierTry = (part: Question) =>
    part.replaces === replace && (givenId ?? part.promptId) === part.promptId && isSame(question, part);
  const earlierTry = history.parts.findLastIndex((part) => part.kind === "question" && isEarlierTry(part));
  if (earlierTry >= 0) return { answer: answerFrom(history.parts, earlierTry) };

  const isTaken = history.indexOfQuestion(question.promptId) >= 0 || history.hadQuestion(question.promptId);
  if (isTaken && givenId !== replace)
    throw invalidRequest(`Another question has the promptId ${JSON.stringify(givenId)}.`);
  if (history.indexOfQuestion(replace) >= 0)
    return { goBack: { type: "replace", promptId: replace }, question };
  // An earlier try went back, and then its question was withdrawn by a release that did not restore the old one.
  if (history.justReplaced === replace) return { question };
  throw unknownQuestion("replace", replace);
}

function indexOfCall(toolUseId: string, { parts }: History): number {
  const index = parts.findLastIndex(({ content }) =>
    clientCalls(content).some((call) => call.toolUseId === toolUseId),
  );
  if (index >= 0) return index;
  const id = JSON.stringify(toolUseId);
  throw invalidRequest(
    `decisions has the id ${id}, and the history has no such call. Use a toolUseId from pending.`,
  );
}

/** A repeated call is answered from the history. If it said something else than the first, its caller must hear that. */
function tooLateIn(
  { promptId, replace, decisions }: ConversationOptions,
  question: Start["question"],
  { parts }: History,
): Warning[] {
  const known = parts.filter(isQuestion).find((part) => part.promptId === promptId);
  const isOther = known && question && !replace && !isSame(question, known);
  const late = Object.entries(decisions ?? {}).flatMap(([toolUseId, decision]) => {
    const part = parts.findLast((part) => part.kind === "results" && part.facts?.has(toolUseId));
    const hasRun = factsOf(part, toolUseId).outcome !== "not_run";
    if (!part || hasRun === (isApproved(decision) || isExternalOutcome(decision))) return [];
    return `The call ${toolUseId} ${hasRun ? "had run" : "was closed"} before this decision.`;
  });
  const messages = isOther ? ["Another prompt has this promptId. To change it, use replace.", ...late] : late;
  return messages.map((message) => ({ code: "too_late", message }));
}

function unknownQuestion(option: string, id: string) {
  return invalidRequest(
    `${option} is ${JSON.stringify(id)}, and the conversation has no such question, or no longer has it.`,
  );
}
