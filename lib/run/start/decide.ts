// The one place that decides how a run starts. It only reads, which is what makes calling again with the same options safe.
import type { History } from "../../history/history.js";
import { pendingIn } from "../../history/open-turn.js";
import { answerFrom, isQuestion, type Draft, type Question, type ReplyPart } from "../../history/parts.js";
import { isSame, readPrompt } from "../../history/prompt.js";
import { findCall, findDroppedJob, type FoundCall } from "../../history/step-calls.js";
import type { TranscriptCall } from "../../history/transcript-call.js";
import type { Change } from "../../journal/changes.js";
import type { Journal } from "../../journal/journal.js";
import { Overtaken } from "../../journal/log.js";
import { isApproved, isExternalOutcome } from "../../support/converse/decisions.js";
import type { Warn, Warning } from "../../support/converse/warnings.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import type { ConversationOptions } from "../options.js";
import { pausedOn, type Ending } from "../result.js";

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
  /** Overtaken calls whose results the decisions bring for the first time. */
  late?: TranscriptCall[];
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
  const calls = Object.keys(decisions ?? {}).map((id) => decidedCall(id, history));
  const decided = calls.map(({ index }) => index);
  const question = content && { content, promptId: promptId ?? crypto.randomUUID(), replaces: replace };
  tooLateIn(options, question, calls, history).forEach(warn);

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
  const start = regenerate
    ? regenerating(regenerate, history, decided)
    : question && replace
      ? replacing(replace, question, promptId, history)
      : asking(question, promptId, history, decided);
  const late = calls.flatMap(({ call }) => (isLateResult(call, options, history) ? call : []));
  const answer = late.length > 0 ? undefined : standing(start.answer, history);
  return { ...start, answer, late, isRetry: isRetry && late.length === 0 };
}

/** The newest answer is not the last word while something waits for the model. */
function standing(answer: ReplyPart | undefined, { parts, waiting }: History): ReplyPart | undefined {
  return waiting.length > 0 && answer === parts.at(-1) ? undefined : answer;
}

function isLateResult(
  { toolUseId, result }: TranscriptCall,
  { decisions = {} }: ConversationOptions,
  history: History,
) {
  return (
    result?.mayComeLate &&
    isExternalOutcome(decisions[toolUseId]) &&
    !history.hasArrived({ kind: "late", name: toolUseId })
  );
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
  const answer = standing(answerFrom(parts, asked), history);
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
  // A caller who was not sure that `steer` had taken a message may send it again as a prompt.
  const isSteering = (part: Draft) => part.kind === "steering" && part.name === promptId;
  if (history.waiting.some(isSteering)) return {};
  if (history.parts.some(isSteering))
    return { answer: answerFrom(history.parts, history.parts.findIndex(isSteering)) };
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

/** `index` is where the answer to it begins: at its reply, or at the note of its late result. */
function decidedCall(toolUseId: string, history: History): FoundCall {
  const found = findCall(history, toolUseId) ?? findDroppedJob(history, toolUseId);
  const isItsNote = (part: Draft) => part.kind === "late" && part.name === toolUseId;
  const late = history.waiting.some(isItsNote) ? Infinity : history.parts.findLastIndex(isItsNote);
  if (found) return { call: found.call, index: Math.max(found.index, late) };
  const id = JSON.stringify(toolUseId);
  throw invalidRequest(
    `decisions has the id ${id}, and the history has no such call. Use a toolUseId from pending.`,
  );
}

/** A repeated call is answered from the history. If it said something else than the first, its caller must hear that. */
function tooLateIn(
  { promptId, replace, decisions }: ConversationOptions,
  question: Start["question"],
  calls: FoundCall[],
  { parts }: History,
): Warning[] {
  const known = parts.filter(isQuestion).find((part) => part.promptId === promptId);
  const isOther = known && question && !replace && !isSame(question, known);
  const late = calls.flatMap(({ call: { toolUseId, result } }) => {
    const decision = decisions?.[toolUseId];
    const hasRun = result?.outcome !== "not_run";
    if (!result || hasRun === (isApproved(decision) || isExternalOutcome(decision))) return [];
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
