import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { callsOfStep } from "./step-calls.js";
import type { History } from "./history.js";
import type { OpenTurn } from "./open-turn.js";
import {
  answerFrom,
  isQuestion,
  isReply,
  type Arrival,
  type Draft,
  type Part,
  type Question,
  type ResultsPart,
} from "./parts.js";
import type { TranscriptCall } from "./transcript-call.js";

/** `unfinished` means that the newest question has no answer, and that no run is at work on it. */
export type ConversationStatus = "empty" | "running" | "paused" | "unfinished" | "answered";

/** A conversation as people would read it: each call is with its result, and the library's own notes are left out. */
export interface Transcript {
  state: ConversationStatus;
  exchanges: Exchange[];
}

/** A question, and all that came of it. */
export interface Exchange {
  promptId: string;
  /** In epoch milliseconds; 0 for a question in a version 1 entry. */
  at: number;
  question: ContentBlock[];
  /** The `promptMetadata` of the last run that had any. */
  metadata?: Record<string, unknown>;
  /** `cut` and `blocked` are answers that ended at a limit or in a guardrail. */
  state: "running" | "paused" | "unfinished" | "answered" | "cut" | "blocked";
  replies: { content: ContentBlock[]; calls: TranscriptCall[] }[];
  /** The calls that ran in the exchanges which an edit or a regenerate dropped, and whose place this one took. */
  earlierCalls: TranscriptCall[];
  /** What the user added with `steer`, in order. */
  steering: SteeringMessage[];
  /** The text of a last reply that was stopped or broke off. */
  stoppedText?: string | undefined;
  /** While it is `running`: the text so far of the next reply, if the run has `saveDrafts`. */
  draftText?: string | undefined;
  /** It is unfinished because its run met a limit that the caller had set. */
  isAtLimit: boolean;
  /** `stopRun` ended its last run, and no reply has come since. */
  isStopped?: true;
}

export interface SteeringMessage {
  promptId: string;
  /** In epoch milliseconds. */
  at: number;
  content: ContentBlock[];
  /** How many of the exchange's replies come before it. */
  afterReplies: number;
  /** It has yet to join the history, so more replies may still come before it. */
  isWaiting: boolean;
}

export function statusOf(history: History, isRunning: boolean): ConversationStatus {
  if (isRunning) return "running";
  if (history.openTurn) return history.openTurn.isClaimed ? "unfinished" : "paused";
  if (history.hasUnansweredQuestion) return "unfinished";
  return history.parts.length > 0 ? "answered" : "empty";
}

/** Some of a history's parts, with its open turn and what waits if they reach its end. */
export type Excerpt = Pick<History, "parts"> & Partial<Pick<History, "openTurn" | "waiting">>;

/** A run that is followed asks at each step for its exchange, with all of its earlier calls. */
const finishedSteps = new WeakMap<ResultsPart, Exchange["replies"][number]>();

export function transcriptOf(
  { parts, openTurn, waiting = [] }: Excerpt,
  state: ConversationStatus,
): Transcript {
  const isPaused = state === "paused" && openTurn?.hasPaused === true;
  const unanswered = state === "running" ? "running" : isPaused ? "paused" : "unfinished";

  const groups = byQuestion(parts);
  const exchanges = groups.map(({ question, rest }, index): Exchange => {
    const { promptId, at, content, metadata, stop, draft, earlier = [] } = question;
    const isNewest = index === groups.length - 1;
    const answered = isNewest && waiting.length > 0 ? undefined : stateOfAnswer(rest);
    const state = answered ?? (isNewest ? unanswered : "unfinished");
    const replies = repliesIn(rest, isNewest ? openTurn : undefined, isPaused);
    return {
      promptId,
      at,
      question: content,
      ...(metadata && { metadata }),
      state,
      replies,
      earlierCalls: repliesIn(earlier).flatMap(({ calls }) => calls),
      steering: steeringIn(rest, isNewest ? waiting : []),
      // A run that is at work on the question is writing what takes its place. One that died has left its draft.
      ...(state === "running" ? { draftText: draft } : { stoppedText: draft ?? stop?.text }),
      isAtLimit: state === "unfinished" && stop?.isAtLimit === true,
      ...(stop?.by === "request" && state !== "running" && { isStopped: true }),
    };
  });
  return { state, exchanges };
}

function byQuestion(parts: readonly Part[]) {
  const groups: { question: Question; rest: Part[] }[] = [];
  for (const part of parts) {
    if (isQuestion(part)) groups.push({ question: part, rest: [] });
    else groups.at(-1)?.rest.push(part);
  }
  return groups;
}

function stateOfAnswer(parts: Part[]): Exchange["state"] | undefined {
  const answer = answerFrom(parts, 0);
  if (!answer) return undefined;
  if (answer.limit) return "cut";
  return answer.state === "cut" || answer.state === "blocked" ? answer.state : "answered";
}

function isShown(part: Part, next: Part | undefined): boolean {
  return isReply(part) && next?.kind !== "correction";
}

function repliesIn(parts: Part[], openTurn?: OpenTurn, isPaused = false): Exchange["replies"] {
  const replies: Exchange["replies"] = [];
  for (let index = 0; index < parts.length; index++) {
    const [part, next] = [parts[index]!, parts[index + 1]];
    if (!isShown(part, next)) continue;
    if (next?.kind === "results") replies.push(finishedStep(part, next));
    else
      replies.push({
        content: part.content,
        calls: callsOfStep(part, next ? undefined : openTurn, isPaused),
      });
  }
  return replies;
}

function finishedStep(reply: Part, results: ResultsPart): Exchange["replies"][number] {
  if (!finishedSteps.has(results))
    finishedSteps.set(results, { content: reply.content, calls: callsOfStep(reply, results) });
  return finishedSteps.get(results)!;
}

function steeringIn(parts: Part[], waiting: Draft<Arrival>[]): SteeringMessage[] {
  const messages: SteeringMessage[] = [];
  let afterReplies = 0;
  const add = ({ name, at, content }: Draft<Arrival>, isWaiting: boolean) =>
    messages.push({ promptId: name, at, content, afterReplies, isWaiting });
  for (const [index, part] of parts.entries()) {
    if (part.kind === "steering") add(part, false);
    else if (isShown(part, parts[index + 1])) afterReplies++;
  }
  for (const arrival of waiting) if (arrival.kind === "steering") add(arrival, true);
  return messages;
}
