import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { pendingIn } from "../history/open-turn.js";
import { isQuestion, roleOf, type Part } from "../history/parts.js";
import { Repairer } from "../history/repair/repair.js";
import { statusOf, transcriptOf, type ConversationStatus, type Transcript } from "../history/transcript.js";
import type { PendingCall } from "../support/converse/decisions.js";
import { ConversationError } from "../support/errors/conversation-error.js";
import { Journal } from "./journal.js";
import { Log } from "./log.js";
import type { ConversationStore } from "./store.js";

export interface StoredPrompt {
  promptId: string;
  /** Into `messages`. */
  index: number;
  /** In epoch milliseconds; 0 for a question in a version 1 entry. */
  at: number;
}

export interface StoredConversation {
  state: ConversationStatus;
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
  const { history, state } = await loadJournal(store, conversationId);
  const { messages, openTurn, parts } = history;
  return {
    state,
    messages,
    pending: openTurn && state === "paused" ? pendingIn(openTurn) : [],
    prompts: promptsIn(parts),
  };
}

/** The history of a stored conversation, to show or export. Calls that wait or run have no results yet. */
export async function loadMessages(store: ConversationStore, conversationId: string): Promise<Message[]> {
  return (await loadJournal(store, conversationId)).history.messages;
}

/** A stored conversation, to show to people. This only reads. */
export async function loadTranscript(store: ConversationStore, conversationId: string): Promise<Transcript> {
  const { history, state } = await loadJournal(store, conversationId);
  return transcriptOf(history, state);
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
  const { journal, state } = await loadJournal(store, conversationId);
  if (state !== "empty") {
    throw new ConversationError("conflict", "The conversation is not empty, so nothing was imported.");
  }
  journal.record({ type: "messages", messages: repaired, at: Date.now() });
  await journal.close();
}

async function loadJournal(store: ConversationStore, conversationId: string) {
  const journal = new Journal(new Log(store, conversationId));
  await journal.load();
  const { history } = journal.conversation;
  return { journal, history, state: statusOf(history, journal.isBusy) };
}

function promptsIn(parts: readonly Part[]): StoredPrompt[] {
  const prompts: StoredPrompt[] = [];
  let index = -1;
  let role: Message["role"];
  for (const part of parts.filter(({ content }) => content.length > 0)) {
    // Parts of one role share a message.
    if (roleOf(part) !== role) index++;
    role = roleOf(part);
    if (isQuestion(part)) prompts.push({ promptId: part.promptId, index, at: part.at });
  }
  return prompts;
}
