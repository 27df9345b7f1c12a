import type {
  ContentBlock,
  ConversationRole,
  Message,
  StopReason,
  ToolUseBlock,
} from "@aws-sdk/client-bedrock-runtime";
import { asDocument, clientCalls } from "../support/converse/blocks.js";
import type { Approval, PendingCall } from "../support/converse/decisions.js";
import type { ReplyState } from "../support/converse/stop-reasons.js";
import { innerCallIn } from "../support/converse/tool-input.js";
import type { Warning } from "../support/converse/warnings.js";
import type { ToolOutcome } from "../support/errors/tool-failure.js";
import type { TranscriptCall } from "./transcript-call.js";

interface Stretch {
  /** The id of its first block. The others follow in order, and no id is given out twice. */
  id: number;
  content: ContentBlock[];
  /** Only from a plain message, where the kind is a guess: the caller's own fields on it, such as a timestamp. */
  ownFields?: object | undefined;
  /** The entry of a log from which it can be read back. For an edit, that is where the question that it replaced is. */
  seq?: number | undefined;
}

export interface Stop {
  /** The text so far of a reply that broke off. */
  text?: string | undefined;
  /** The caller's own limit ended it, and not a failure. */
  isAtLimit?: boolean;
  /** The user ended it, with `stopRun` or by leaving its stream. */
  by?: "request" | "leaving" | undefined;
}

export interface Question extends Stretch {
  kind: "question";
  promptId: string;
  /** In epoch milliseconds. */
  at: number;
  /** The caller's own. No model is sent it. */
  metadata?: Record<string, unknown> | undefined;
  /** The question whose place it took. */
  replaces?: string | undefined;
  /** How its last run ended, until another reply comes. */
  stop?: Stop | undefined;
  /** The text so far of the reply that a run is writing, if it saves that. */
  draft?: string | undefined;
  /** The steps whose calls ran in the exchanges that going back to it has dropped. No model is sent them. */
  earlier?: Part[] | undefined;
  /** What a snapshot has left out between it and the next part: so many replies, which called these tools. */
  gap?: { replies: number; tools: string[] } | undefined;
}

export interface ReplyPart extends Stretch {
  kind: "reply";
  stopReason?: StopReason | undefined;
  /** Recorded, since the stop reason alone does not tell a masked answer from a blocked one. */
  state?: ReplyState;
  /** The calls that a gateway passed on to another tool. */
  forwarded?: string[] | undefined;
  /** It is a last answer, asked for at this limit. */
  limit?: "max_steps" | "token_budget";
  /** What the run of an answer had warned of, for a caller who is given the answer again. */
  warnings?: Warning[] | undefined;
  /** We wrote it, to tell the model that the user stopped the question before. */
  isStopMark?: boolean;
}

/** What reaches a conversation from outside its turns, and waits for the next model call. */
export interface Arrival extends Stretch {
  /** A user's message to a run at work, or our note of an external call's late result. */
  kind: "steering" | "late";
  /** The message's `promptId`, or the call's `toolUseId`. */
  name: string;
  /** In epoch milliseconds. */
  at: number;
}

/** What is known of a call beside its result. */
export interface ResultFacts {
  outcome?: ToolOutcome | undefined;
  /** Its tool is external, or may need approval. */
  isGated?: boolean | undefined;
  /** The input that an approver gave it. Its result then ends in a note of that. */
  editedInput?: Record<string, unknown> | undefined;
  /** It is external, and a new prompt overtook it while it waited for its result. */
  mayComeLate?: boolean | undefined;
  innerCalls?: TranscriptCall[] | undefined;
  /** The tools that ran in its sub-agent, if that never came to an answer. */
  innerTools?: string[] | undefined;
}

/** All by `toolUseId`. */
export interface TurnRecord {
  readonly facts: Map<string, ResultFacts>;
  /** What the turn's pauses asked of people, and what they said. */
  readonly asked: Map<string, PendingCall[]>;
  readonly decisions: Map<string, Approval>;
}

export interface ResultsPart extends Stretch, Partial<TurnRecord> {
  kind: "results";
}

/** A call that ran, as a note lists it. */
export interface RanCall {
  name: string;
  input: string | undefined;
  outcome: string;
  /** It is among the last to be only counted. */
  isWeighty: boolean;
}

export interface CallList {
  listed: RanCall[];
  /** By name, how many more ran. */
  counted: ReadonlyMap<string, number>;
}

/** A stretch of a history. One user message can hold several: results, then a note, then a question. */
export type Part =
  | Question
  | ReplyPart
  | ResultsPart
  | Arrival
  /** Our note of what is no longer shown. */
  | (Stretch & { kind: "note"; calls: CallList; summary?: string | undefined })
  /** Our request for a better answer, our mark of a content filter's stop, a system message, and what a hook has added. */
  | (Stretch & { kind: "correction" | "filtered" | "system" | "added" });

/** A part that has yet to join a history. */
export type Draft<Kind = Part> = Kind extends Part ? Omit<Kind, "id"> : never;

export interface HistoryBlock {
  id: number;
  part: Part;
  block: ContentBlock;
}

export function blocksOfParts(parts: readonly Part[]): HistoryBlock[] {
  const blocks: HistoryBlock[] = [];
  for (const part of parts)
    part.content.forEach((block, index) => blocks.push({ id: part.id + index, part, block }));
  return blocks;
}

export function roleOf({ kind }: Pick<Part, "kind">): ConversationRole {
  return kind === "reply" ? "assistant" : kind === "system" ? "system" : "user";
}

export function toMessage(part: Draft): Message {
  const message = { role: roleOf(part), content: part.content };
  // Each step makes a message of every part, and even an empty spread is slow.
  return part.ownFields ? { ...part.ownFields, ...message } : message;
}

export function isQuestion(part: Part): part is Question {
  return part.kind === "question";
}

export function isArrival(part: Part | undefined): part is Arrival {
  return part?.kind === "steering" || part?.kind === "late";
}

export function isReply(part: Part): part is ReplyPart {
  return part.kind === "reply" && !part.isStopMark;
}

/** A reply's calls, each as a call of the tool that it was meant for. */
export function callsOf(part: Part, content = part.content): ToolUseBlock[] {
  if (part.kind !== "reply") return [];
  return clientCalls(content).map((call) => {
    const inner = part.forwarded?.includes(call.toolUseId ?? "") ? innerCallIn(call.input) : undefined;
    return inner ? { ...call, name: inner.name, input: asDocument(inner.input) } : call;
  });
}

export function hasCalls(part: Part): boolean {
  return callsOf(part).length > 0;
}

export function factsOf(part: Part | undefined, toolUseId = ""): ResultFacts {
  return (part?.kind === "results" && part.facts?.get(toolUseId)) || {};
}

/** The first reply from `index` on that calls no tool, and after which the model was not asked to go on. */
export function answerFrom(parts: readonly Part[], index: number): ReplyPart | undefined {
  for (let at = Math.max(index, 0); at < parts.length; at++) {
    const [part, next] = [parts[at]!, parts[at + 1]];
    const goesOn = next?.kind === "results" || next?.kind === "correction" || isArrival(next);
    if (!goesOn && isReply(part) && !hasCalls(part)) return part;
  }
  return undefined;
}

/**
 * The ids of each exchange that ended in a content filter's stop. One that no question follows runs to `Infinity`.
 * If that was its first reply, it takes in the step before, whose results no model had seen, and a question that led to no other.
 */
export function filteredExchanges(parts: readonly Part[]): { from: number; to: number }[] {
  if (!parts.some(isFilterStop)) return [];
  const exchanges: { from: number; to: number }[] = [];
  let [from, asked, isFiltered] = [0, 0, false];
  for (const [index, part] of parts.entries()) {
    if (isReply(part) || part.kind === "filtered") isFiltered = isFilterStop(part);
    if (part.kind === "results") from = asked;
    if (!isQuestion(part) || parts[index - 1]?.kind === "question") continue;
    if (isFiltered) exchanges.push({ from, to: part.id });
    const third = parts[index - 3];
    const isOnlyStep = third?.kind === "question" && !third.gap;
    from = parts[index - 1]?.kind === "results" ? parts[index - (isOnlyStep ? 3 : 2)]!.id : part.id;
    [asked, isFiltered] = [part.id, false];
  }
  return isFiltered ? [...exchanges, { from, to: Infinity }] : exchanges;
}

function isFilterStop(part: Part): boolean {
  return part.kind === "filtered" || (isReply(part) && part.stopReason === "content_filtered");
}

/** How the texts begin that we write into a history. Only a plain `Message[]`, as it comes in, is read by them. */
export const OPENINGS = {
  wrongAnswer: "That answer does not fit the required schema.",
  doubtfulAnswer: "That answer may have been cut short.",
  lastAnswer: "No more tools can be run for this question.",
  goneCalls: "[Part of this conversation was taken back.",
  leftOut: "[Part of this conversation is left out to save room.",
  leftOutExchange: "[An exchange is left out here, since a content filter stopped it.",
  filtered: "[A content filter stopped the reply to this.]",
  editedInput: "[A person changed this call's input to ",
};

/** The JSON in the note that ends an edited call's result. A tool can write such a text too. */
export function editIn(result: readonly { text?: string | undefined }[] = []): string | undefined {
  const last = result.length > 1 ? result.at(-1)?.text : undefined;
  return last?.startsWith(OPENINGS.editedInput) ? last.slice(OPENINGS.editedInput.length, -1) : undefined;
}
