import type {
  ContentBlock,
  ToolResultBlock,
  ToolResultContentBlock,
  ToolUseBlock,
} from "@aws-sdk/client-bedrock-runtime";
import { stillWaits, type PendingCall } from "../support/converse/decisions.js";
import { withoutMark } from "../support/converse/names.js";
import { copyInput } from "../support/converse/tool-input.js";
import type { ToolOutcome } from "../support/errors/tool-failure.js";
import type { History } from "./history.js";
import { pendingIn, resultsOf, type OpenTurn } from "./open-turn.js";
import {
  answerFrom,
  callsOf,
  factsOf,
  isQuestion,
  type Part,
  type Question,
  type ResultsPart,
} from "./parts.js";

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
  /** `cut` and `blocked` are answers that ended at a limit or in a guardrail. */
  state: "running" | "paused" | "unfinished" | "answered" | "cut" | "blocked";
  replies: { content: ContentBlock[]; calls: TranscriptCall[] }[];
  /** The calls that ran in the exchanges which an edit or a regenerate dropped, and whose place this one took. */
  earlierCalls: TranscriptCall[];
  /** The text of a last reply that was stopped or broke off. The model is never sent it. */
  stoppedText?: string | undefined;
  /** It is unfinished because its run met a limit that the caller had set. */
  isAtLimit: boolean;
}

export interface TranscriptCall {
  toolUseId: string;
  name: string;
  /** As an approver changed it, or else as it was put up for a decision, or else as the model wrote it. */
  input: Record<string, unknown>;
  /** What it has ever paused for. */
  askedFor: PendingCall["waitsFor"][];
  /** What it waits for now. */
  waitsFor?: PendingCall["waitsFor"] | undefined;
  isRefused: boolean;
  result?: {
    status: "success" | "error";
    content: ToolResultContentBlock[];
    outcome?: ToolOutcome | undefined;
  };
}

export function statusOf(history: History, isRunning: boolean): ConversationStatus {
  if (isRunning) return "running";
  if (history.openTurn) return history.openTurn.isClaimed ? "unfinished" : "paused";
  if (history.hasUnansweredQuestion) return "unfinished";
  return history.parts.length > 0 ? "answered" : "empty";
}

/** Some of a history's parts, with its open turn if they reach its end. */
export type Excerpt = Pick<History, "parts"> & Partial<Pick<History, "openTurn">>;

/** A run that is followed asks at each step for a transcript, in which only the last step is new. */
const finishedSteps = new WeakMap<ResultsPart, Exchange["replies"][number]>();

export function transcriptOf({ parts, openTurn }: Excerpt, state: ConversationStatus): Transcript {
  const paused = state === "paused" && openTurn?.hasPaused ? openTurn : undefined;
  const waiting = new Map(paused && waitingCalls(paused).map((call) => [call.toolUseId, call]));
  const unanswered = state === "running" ? "running" : paused ? "paused" : "unfinished";

  const groups = byQuestion(openTurn ? [...parts, { ...resultsOf(openTurn), id: Infinity }] : parts);
  const exchanges = groups.map(({ question, rest }, index): Exchange => {
    const { promptId, at, content, stop, earlier = [] } = question;
    const state = stateOfAnswer(rest) ?? (index === groups.length - 1 ? unanswered : "unfinished");
    return {
      promptId,
      at,
      question: content,
      state,
      replies: repliesIn(rest, waiting),
      earlierCalls: repliesIn(earlier, new Map()).flatMap(({ calls }) => calls),
      // A run that is at work on the question is writing what takes its place.
      stoppedText: state === "running" ? undefined : stop?.text,
      isAtLimit: state === "unfinished" && stop?.isAtLimit === true,
    };
  });
  return { state, exchanges };
}

function waitingCalls(turn: OpenTurn): PendingCall[] {
  return pendingIn(turn).filter((call) => stillWaits(call, turn.decisions.get(call.toolUseId)));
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

function repliesIn(parts: Part[], waiting: Map<string, PendingCall>): Exchange["replies"] {
  return parts.flatMap((part, index) => {
    const next = parts[index + 1];
    if (part.kind !== "reply" || next?.kind === "correction") return [];
    const results = next?.kind === "results" ? next : undefined;
    const reply = (results && finishedSteps.get(results)) ?? replyOf(part, results, waiting);
    if (results) finishedSteps.set(results, reply);
    return reply;
  });
}

function replyOf(part: Part, results: ResultsPart | undefined, waiting: Map<string, PendingCall>) {
  const byId = new Map(results?.content.map(({ toolResult }) => [toolResult?.toolUseId, toolResult]));
  const calls = callsOf(part).map((call) =>
    callOf(call, byId.get(call.toolUseId), results, waiting.get(call.toolUseId ?? "")),
  );
  return { content: part.content, calls };
}

function callOf(
  block: ToolUseBlock,
  toolResult: ToolResultBlock | undefined,
  results: ResultsPart | undefined,
  waits: PendingCall | undefined,
): TranscriptCall {
  const { toolUseId = "", name = "" } = block;
  const asked = results?.asked?.get(toolUseId) ?? (waits ? [waits] : []);
  const decision = results?.decisions?.get(toolUseId);
  const { status = "success", content = [] } = toolResult ?? {};
  const { outcome, editedInput } = factsOf(results, toolUseId);
  const input = decision?.input ?? editedInput ?? asked.at(-1)?.input ?? block.input;
  return {
    toolUseId,
    name: withoutMark(name),
    input: copyInput(input) ?? {},
    askedFor: [...new Set(asked.map(({ waitsFor }) => waitsFor))],
    waitsFor: waits?.waitsFor,
    isRefused: decision?.approved === false,
    ...(toolResult && { result: { status, content: editedInput ? content.slice(0, -1) : content, outcome } }),
  };
}
