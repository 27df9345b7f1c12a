// What a post may do to the stored conversation. Every limit on the browser's power is in this file.
import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import {
  repairMessages,
  type ConversationOptions,
  type Decision,
  type Decisions,
  type Exchange,
  type TranscriptCall,
} from "../../index.js";
import { blocksOf } from "../../support/converse/blocks.js";
import { copyInput } from "../../support/converse/tool-input.js";
import { cutText } from "../../support/cut-text.js";
import { ConversationError, invalidRequest } from "../../support/errors/conversation-error.js";
import { fingerprint } from "../../support/json/fingerprint.js";
import { withInnerCalls } from "./inner-calls.js";
import { isTooLong } from "./limits.js";
import type { Permissions } from "./options.js";
import type { Answer, Post } from "./post.js";
import { hasMissedEdit, isRepeat, metadataFor, printOf, wasPostedAs } from "./post-record.js";
import { showContent } from "./visibility.js";

const MAX_REASON_CHARS = 2000;

export type Wish = "ask" | "edit" | "regenerate" | "go_on";

export type RunFields = Pick<
  ConversationOptions,
  "prompt" | "promptId" | "promptMetadata" | "regenerate" | "replace" | "decisions" | "command"
>;

/** All of a conversation that a post is judged against. */
export interface Standing {
  /** The exchange of the post's question. It is the same object as `newest` if that is the one. */
  own: Exchange | undefined;
  newest: Exchange | undefined;
}

export function wishOf(post: Post, prompt: ContentBlock[], { own: exchange, newest }: Standing): Wish {
  if (isRepeat(post, exchange)) return "go_on";
  if (newest?.steering.some(({ promptId }) => promptId === post.promptId)) {
    throw new ConversationError("conflict", "The browser posted a steering message as a question.");
  }
  if (!exchange || !(wasPostedAs(post.parts, exchange) || isSame(prompt, exchange.question))) {
    if (exchange && hasMissedEdit(post, exchange))
      throw new ConversationError("conflict", "The question has been edited since the page saw it.");
    if (post.isLast) return exchange ? "edit" : "ask";
    const calls = exchange?.replies.flatMap(withInnerCalls) ?? [];
    if (post.answers.size > 0 && !calls.some(({ toolUseId }) => post.answers.has(toolUseId))) {
      throw invalidRequest("The browser answered a call of a question that the conversation does not have.");
    }
    if (!exchange) return "ask";
  }
  const isOpen = exchange === newest && !hasEnded(exchange);
  const isWanted = post.regenerate === "yes" || (post.regenerate === "if_ended" && !isOpen);
  return isWanted ? "regenerate" : "go_on";
}

function hasEnded({ state, isAtLimit }: Exchange): boolean {
  return isAtLimit || state === "answered" || state === "cut" || state === "blocked";
}

/** The options of the run that the post asks for. With none, it is only told how things stand. */
export function runFor(
  wish: Wish,
  post: Post,
  prompt: ContentBlock[],
  { own, newest }: Standing,
  permissions: Permissions,
): RunFields | undefined {
  const { promptId, answers } = post;
  const promptMetadata = metadataFor(post, own, { isNewText: wish === "ask" || wish === "edit" });
  const question = { promptId, promptMetadata };
  const open = openCallsOf(newest);
  const decisions = decisionsOn(open, answers, permissions);
  const hasDecisions = Object.keys(decisions).length > 0;
  const waits = open.some(({ waitsFor }) => waitsFor);

  if (wish === "go_on") {
    if (newest?.promptId !== promptId || hasEnded(newest)) return undefined;
    const canGoOn = newest.state === "unfinished" || (newest.state === "paused" && !waits);
    return canGoOn || hasDecisions ? { ...question, decisions } : undefined;
  }
  if (wish !== "ask" && dropsUnseen(wish, post, newest)) {
    throw new ConversationError("conflict", "The conversation has a newer question than the page has seen.");
  }

  // A new question closes a turn that still waits, and going back voids it. That would overrule the server's approver.
  const isServers = ({ name, askedFor }: TranscriptCall) =>
    askedFor.includes("approval") && !permissions.approves(name);
  if (open.some(isServers) && (waits || wish !== "ask")) {
    // The user's answers count even so, and may be all that the turn still waits for.
    if (wish === "ask" && hasDecisions) return { promptId: newest?.promptId, decisions, command: "decide" };
    throw new ConversationError(
      "conflict",
      "A call of this conversation waits for a decision on the server.",
    );
  }
  if (wish === "regenerate") return { regenerate: promptId, promptMetadata };
  return wish === "edit" ? { ...question, prompt, replace: promptId } : { ...question, prompt, decisions };
}

/** Going back drops every later exchange. A regenerate that names no message means the page's last answer. */
function dropsUnseen(
  wish: Wish,
  { promptId, newestId, namesMessage }: Post,
  newest: Exchange | undefined,
): boolean {
  if (newest?.promptId === promptId) return false;
  if (newestId !== undefined) return newestId !== newest?.promptId;
  return wish === "regenerate" && !namesMessage;
}

function openCallsOf(exchange: Exchange | undefined): TranscriptCall[] {
  const calls = exchange?.state === "paused" ? exchange.replies.slice(-1).flatMap(withInnerCalls) : [];
  return calls.filter(({ result, isRefused }) => !result && !isRefused);
}

function decisionsOn(calls: TranscriptCall[], answers: Post["answers"], permissions: Permissions): Decisions {
  return Object.fromEntries(
    calls.flatMap((call) => {
      const answer = answers.get(call.toolUseId);
      const decision = answer && decisionOn(call, answer, permissions);
      return decision ? [[call.toolUseId, decision]] : [];
    }),
  );
}

function decisionOn(call: TranscriptCall, answer: Answer, permissions: Permissions): Decision | undefined {
  const { name, askedFor, waitsFor } = call;
  const waitsForPage = waitsFor === "result" && permissions.answers(name);
  if (!("approved" in answer)) return waitsForPage ? answer.read(permissions.maxFileBytes) : undefined;

  const isUsers = askedFor.includes("approval") && permissions.approves(name);
  if (!answer.approved) {
    const reason = typeof answer.reason === "string" ? cutText(answer.reason, MAX_REASON_CHARS) : undefined;
    // A job on the server that has been approved may be under way, and is not the user's to call off.
    return (waitsFor === "result" ? waitsForPage : isUsers) ? { approved: false, reason } : undefined;
  }
  if (!isUsers || waitsFor !== "approval" || isTooLong(answer.input)) return undefined;

  const input = copyInput(answer.input);
  const isChanged = answer.input !== undefined && fingerprint(input) !== fingerprint(call.input);
  if (!isChanged) return { approved: true };
  if (permissions.edits(name)) return input && { approved: true, input };
  // Whoever approves another input has not approved this one.
  return answer.isMeantAsEdit ? undefined : { approved: true };
}

/** As the browser knows a question: the history may have renamed its files, and does not keep blank text. */
function isSame(prompt: ContentBlock[], stored: ContentBlock[]): boolean {
  const repaired = blocksOf(repairMessages([{ role: "user", content: prompt }])[0]);
  return printOf(showContent(repaired)) === printOf(showContent(stored));
}
