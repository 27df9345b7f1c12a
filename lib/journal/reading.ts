import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { History } from "../history/history.js";
import { pendingIn } from "../history/open-turn.js";
import { isQuestion, roleOf, type Part } from "../history/parts.js";
import { Repairer } from "../history/repair/repair.js";
import { statusOf, transcriptOf, type ConversationStatus, type Transcript } from "../history/transcript.js";
import type { PendingCall } from "../support/converse/decisions.js";
import { ConversationError } from "../support/errors/conversation-error.js";
import { Log } from "./log.js";
import { readPage, type Page } from "./pages.js";
import type { ConversationStore } from "./store.js";
import { StoredJournal } from "./stored-journal.js";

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

/**
 * A stored conversation as it stands. This only reads. With `last`, `messages` and `prompts` have only so many of the
 * newest questions.
 */
export async function loadConversation(
  store: ConversationStore,
  conversationId: string,
  page: Page = {},
): Promise<StoredConversation> {
  const { state, excerpt, openTurn } = await readPage(new Log(store, conversationId), page);
  return {
    state,
    messages: Object.assign(new History(), excerpt).messages,
    pending: openTurn && state === "paused" ? pendingIn(openTurn) : [],
    prompts: promptsIn(excerpt.parts),
  };
}

/** The history of a stored conversation, to show or export. Calls that wait or run have no results yet. */
export async function loadMessages(store: ConversationStore, conversationId: string): Promise<Message[]> {
  return (await loadConversation(store, conversationId)).messages;
}

/** A stored conversation, or a page of it, to show to people. This only reads. */
export async function loadTranscript(
  store: ConversationStore,
  conversationId: string,
  page: Page = {},
): Promise<Transcript> {
  const { state, excerpt } = await readPage(new Log(store, conversationId), page);
  // A page that ends before a question does not hold the exchange that the state is about.
  return { ...transcriptOf(excerpt, page.before === undefined ? state : "answered"), state };
}

/** A number that grows whenever anything is written to a conversation, and is 0 for none. It reads one entry. */
export async function loadRevision(store: ConversationStore, conversationId: string): Promise<number> {
  return (await new Log(store, conversationId).read({ last: 1 })).next.seq;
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
  const journal = new StoredJournal(new Log(store, conversationId));
  await journal.load();
  if (statusOf(journal.conversation.history, journal.isBusy) !== "empty") {
    throw new ConversationError("conflict", "The conversation is not empty, so nothing was imported.");
  }
  journal.record({ type: "messages", messages: repaired, at: Date.now() });
  await journal.close();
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
