// Keeps one chat in step with the server. The server's store is the truth: a stream draws the messages while there is
// one, and polling corrects them after it, whether it ended, broke or belonged to another tab.
import { Chat } from "@ai-sdk/react";
import type { ChatPage } from "../../server/api-types.js";
import { get, post } from "../api.js";
import type { ChatMessage } from "../types.js";
import { withAnswer } from "./card-answers.js";
import { ChatStore } from "./chat-store.js";
import { readFile } from "./file-store.js";
import { settle } from "./outbox.js";
import {
  activityOf,
  isCustomersTurn,
  isOpen,
  newestQuestionId,
  type Action,
  type CardAnswer,
  type Failure,
  type Outgoing,
} from "./state.js";
import { failureOf, transport } from "./transport.js";

const POLL_MS = 1000;

export class ChatSession {
  readonly chat: Chat<ChatMessage>;
  readonly store: ChatStore;
  readonly #url: string;
  /** Of the messages on the page, if they are just as the server gave them. */
  #revision: number | undefined;
  /** Counts the page's own writes, since a poll that began before one may lack it. */
  #writes = 0;

  constructor(chatId: string) {
    this.chat = new Chat({ id: chatId, transport });
    this.store = new ChatStore(chatId);
    this.#url = `/api/chat/${chatId}`;
  }

  /** Polls until `left` aborts. A run goes on without its page. */
  async watch(left: AbortSignal): Promise<void> {
    // Without a network, a stream may hang and never fail.
    window.addEventListener("offline", () => void this.chat.stop(), { signal: left });
    left.addEventListener("abort", () => void this.chat.stop());
    while (!left.aborted) {
      await this.#catchUp(left);
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  /** Sends what is in the box, or else the given suggestion. */
  send(suggestion?: string): void {
    if (suggestion) this.store.suggest(suggestion);
    else this.store.submit();
    this.#sendQueued();
  }

  /** It keeps its id, so the server answers it once even if it had arrived. */
  sendAgain({ id }: Outgoing): void {
    this.store.mark(id, "queued");
    this.#sendQueued();
  }

  async act(action: Action): Promise<void> {
    if (action.kind !== "stop" && this.#isStreaming) return;
    this.store.set({ attempt: { action } });
    const failure = await this.#perform(action);
    // A stop takes a moment, and is over when a poll finds that the run has ended.
    if (this.store.state.attempt?.action !== action || (action.kind === "stop" && !failure)) return;
    this.store.set({ attempt: failure && { action, failure } });
  }

  async loadOlder(): Promise<void> {
    const before = this.chat.messages[0]?.id ?? "";
    const url = `${this.#url}?${new URLSearchParams({ before })}`;
    const older = await get<ChatPage<ChatMessage>>(url).catch(() => undefined);
    if (!older || this.chat.messages[0]?.id !== before) return;
    this.chat.messages = [...older.messages, ...this.chat.messages];
    this.store.set({ hasOlder: older.hasOlder });
  }

  get #isStreaming(): boolean {
    return this.store.state.connection === "streaming";
  }

  /** With it, the server refuses to go back over questions that this tab has not seen. */
  get #withNewestId() {
    return { body: { newestId: newestQuestionId(this.chat.messages) } };
  }

  async #catchUp(left: AbortSignal): Promise<void> {
    if (this.#isStreaming) return;
    const writes = this.#writes;
    const page = await get<ChatPage<ChatMessage>>(`${this.#url}?revision=${this.#revision ?? ""}`).catch(
      () => "offline" as const,
    );
    if (left.aborted || writes !== this.#writes || this.#isStreaming) return;
    if (page === "offline") return this.store.set({ connection: "offline" });

    if (page) this.#show(page);
    this.store.set({ connection: "polling" });
    if (activityOf(this.store.state, this.chat.messages) === "working") {
      void this.#stream(() => this.chat.resumeStream(this.#withNewestId));
    }
    this.#sendQueued();
  }

  #show({ messages, hasOlder, revision }: ChatPage<ChatMessage>): void {
    const start = this.chat.messages.findIndex(({ id }) => id === messages[0]?.id);
    const older = this.chat.messages.slice(0, Math.max(start, 0));
    this.chat.messages = [...older, ...messages];
    this.#revision = revision;

    const { state } = this.store;
    this.store.set({
      hasOlder: older.length > 0 ? state.hasOlder : hasOlder,
      outbox: settle(state.outbox, this.chat.messages),
      attempt: state.attempt && isOpen(state.attempt.action, messages) ? state.attempt : undefined,
    });
  }

  /** Runs one of `useChat`'s requests. It gives a failure unless the server was seen to take the request. */
  async #stream(request: () => Promise<void>): Promise<Failure | undefined> {
    const before = this.chat.messages;
    this.#noteWrite();
    this.chat.clearError();
    this.store.set({ connection: "streaming" });
    const thrown = await request().catch((error: unknown) => error);

    const error = thrown ?? this.chat.error;
    const failure = error ? failureOf(error) : "unreachable";
    // Every stream starts by giving the answer new metadata.
    const metadata = this.chat.lastMessage?.metadata;
    const wasTaken = metadata && metadata !== before.at(-1)?.metadata && failure !== "conflict";
    // `useChat` has already dropped what an edit replaces, and a card is marked as answered.
    if (!wasTaken) this.chat.messages = before;
    const isCutOff = failure === "unreachable" && (error || !navigator.onLine);
    this.store.set({ connection: isCutOff ? "offline" : "polling" });
    return wasTaken ? undefined : failure;
  }

  #noteWrite(): void {
    this.#writes++;
    this.#revision = undefined;
  }

  async #perform(action: Action): Promise<Failure | undefined> {
    switch (action.kind) {
      case "stop":
        // `useChat`'s own stop only closes the connection. This leaves it open, so the text stays.
        return post(`${this.#url}/stop`, { promptId: action.promptId }).then(() => undefined, failureOf);
      case "regenerate":
        return this.#stream(() => this.chat.regenerate({ body: { newestId: action.promptId } }));
      default:
        return this.#answerCard(action);
    }
  }

  /** The answers to one step's cards are posted together. */
  async #answerCard(answer: CardAnswer): Promise<Failure | undefined> {
    const { chat } = this;
    const answered = chat.messages.map((message) =>
      message === chat.lastMessage ? withAnswer(message, answer) : message,
    );
    if (answered.at(-1)?.parts.some(isCustomersTurn)) {
      chat.messages = answered;
      return undefined;
    }
    return this.#stream(() => {
      chat.messages = answered;
      return chat.sendMessage();
    });
  }

  #sendQueued(): void {
    const { outbox, connection } = this.store.state;
    const next = outbox.find(({ status }) => status === "queued");
    if (!next || connection === "loading" || outbox.some(({ status }) => status === "steering")) return;
    const isEdit = this.chat.messages.some(({ id }) => id === next.id);
    if (activityOf(this.store.state, this.chat.messages) !== "working") void this.#ask(next, isEdit);
    // The steer route takes only text, so anything else waits for the run to end.
    else if (!isEdit && next.files.length === 0) void this.#steer(next);
  }

  async #ask({ id, text, files }: Outgoing, isEdit: boolean): Promise<void> {
    this.store.mark(id, "sent");
    this.store.set({ attempt: undefined });
    const failure = await this.#stream(async () => {
      const fileParts = await Promise.all(files.map(readFile));
      const parts = text ? [...fileParts, { type: "text" as const, text }] : fileParts;
      await this.chat.sendMessage({ id, parts, messageId: isEdit ? id : undefined }, this.#withNewestId);
    });
    if (failure) this.store.mark(id, failure);
  }

  async #steer({ id, text }: Outgoing): Promise<void> {
    this.store.mark(id, "steering");
    const status = await post<boolean>(`${this.#url}/steer`, { promptId: id, text }).then(
      // With no run at work, it goes as an ordinary message after the next poll.
      (wasTaken) => (wasTaken ? "sent" : "queued"),
      failureOf,
    );
    this.#noteWrite();
    this.store.mark(id, status);
    if (status !== "queued") this.#sendQueued();
  }
}
