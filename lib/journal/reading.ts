import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { ConversationError } from "../support/errors/conversation-error.js";
import { toMessage } from "../history/plain.js";
import type { PendingCall } from "../support/converse/decisions.js";
import { Repairer } from "../history/repair/repair.js";
import { Journal } from "./journal.js";
import { Log } from "./log.js";
import { pendingIn } from "../history/open-turn.js";
import { isQuestion, type RecordedPart } from "../history/parts.js";
import type { ConversationStore } from "./store.js";

export interface StoredPrompt {
  promptId: string;
  /** Into `messages`. */
  index: number;
  /** In epoch milliseconds; 0 for a question in a version 1 entry. */
  at: number;
}

export interface StoredConversation {
  /** `unfinished` means that the newest question has no answer, and that no run is at work on it. */
  state: "empty" | "running" | "paused" | "unfinished" | "answered";
  messages: Message[];
  /** Empty unless it is paused. */
  pending: PendingCall[];
  prompts: StoredPrompt[];
}

/** A stored conversation as it stands. This only reads. */
export async function loadConversation(
  store: ConversationStore,
  conversationId: string,
): Promise<StoredConversation> {
  const journal = await loadJournal(store, conversationId);
  const { messages, openTurn, parts } = journal.state;
  const state = stateOf(journal);
  return {
    state,
    messages,
    pending: openTurn && state === "paused" ? pendingIn(openTurn) : [],
    prompts: promptsIn(parts),
  };
}

/** The history of a stored conversation, to show or export. Calls that wait or run have no results yet. */
export async function loadMessages(store: ConversationStore, conversationId: string): Promise<Message[]> {
  return (await loadJournal(store, conversationId)).state.messages;
}

/**
 * Starts a conversation from a history kept elsewhere, which is repaired first.
 * @throws ConversationError `conflict`, unless the conversation is empty.
 */
export async function importMessages(
  store: ConversationStore,
  conversationId: string,
  messages: readonly Message[],
): Promise<void> {
  const repaired = new Repairer().history(messages).messages;
  const journal = await loadJournal(store, conversationId);
  if (stateOf(journal) !== "empty") {
    throw new ConversationError("conflict", "The conversation is not empty, so nothing was imported.");
  }
  journal.record({ type: "messages", messages: repaired, at: Date.now() });
  await journal.close();
}

export async function loadJournal(store: ConversationStore, conversationId: string): Promise<Journal> {
  const journal = new Journal(new Log(store, conversationId));
  await journal.load();
  return journal;
}

export function stateOf({ isBusy, state }: Journal): StoredConversation["state"] {
  if (isBusy) return "running";
  if (state.openTurn) return state.openTurn.isClaimed ? "unfinished" : "paused";
  if (state.hasUnansweredQuestion) return "unfinished";
  return state.parts.length > 0 ? "answered" : "empty";
}

function promptsIn(parts: readonly RecordedPart[]): StoredPrompt[] {
  const prompts: StoredPrompt[] = [];
  let index = -1;
  let role: Message["role"];
  for (const part of parts.filter(({ content }) => content.length > 0)) {
    // Parts of one role share a message.
    if (toMessage(part).role !== role) index++;
    role = toMessage(part).role;
    if (isQuestion(part)) prompts.push({ promptId: part.promptId, index, at: part.at });
  }
  return prompts;
}
