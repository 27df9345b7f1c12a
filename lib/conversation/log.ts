import type { Message, StopReason } from "@aws-sdk/client-bedrock-runtime";
import { appendMessage, blocksOf } from "../messages/blocks.js";
import { abortedBy, ConversationError } from "../messages/conversation-error.js";
import { describeError } from "../messages/describe-error.js";
import { fromStored, toStored } from "../messages/stored-form.js";
import { Scope, untilAborted } from "../support/abort.js";
import { maskSecrets } from "../support/secrets.js";
import type { ConversationStore } from "./store.js";

const STORE_TIMEOUT_MS = 30_000;
/** A cancelled run waits this long for its history, without which it cannot save its prompt. */
const CANCELLED_LOAD_MS = 1000;

/** What one append says. */
export interface LogEntry {
  /** What is new since the entry before. */
  messages: Message[];
  /** Until this time, in epoch milliseconds, the writer is running the last turn's calls. */
  claimedUntil?: number;
  /** After `messages`, the unanswered question is taken out, because it was blocked or too long. */
  withdraw?: true;
  /** Of the reply that `messages` ends with. */
  stopReason?: StopReason;
}

/** The history of a stored conversation, to show or export. A turn that is paused or running has no results yet. */
export async function loadMessages(store: ConversationStore, conversationId: string): Promise<Message[]> {
  return (await new Log(store, conversationId, Infinity).read()).messages;
}

/** Takes what the user last said out of the list; results in that turn stay. Says whether there was any. */
export function withdrawQuestion(messages: Message[]): boolean {
  const content = messages.at(-1)?.role === "user" ? blocksOf(messages.at(-1)) : [];
  const results = content.filter((block) => block.toolResult);
  if (results.length === content.length) return false;
  messages.pop();
  appendMessage(messages, { role: "user", content: results });
  return true;
}

export function conflict(what: string, cause?: unknown): ConversationError {
  return new ConversationError("conflict", `Another run ${what}. Call again once it has finished.`, {
    cause,
  });
}

/** One run's view of one conversation in a store. */
export class Log {
  #seq = 0;

  constructor(
    private readonly store: ConversationStore,
    private readonly id: string,
    private readonly savedBy: number,
  ) {}

  /** All the messages, with the last entry's claim and the last reply's stop reason. */
  async read(signal?: AbortSignal): Promise<LogEntry> {
    const stored = await this.#bounded(() => this.store.load(this.id), signal);
    const entries = stored.map((entry, seq) =>
      fromStored<LogEntry>(entry, `Entry ${seq} of this conversation`),
    );
    const messages: Message[] = [];
    let stopReason: StopReason | undefined;
    for (const entry of entries) {
      if (entry.messages.at(-1)?.role === "assistant") stopReason = entry.stopReason;
      for (const message of entry.messages) appendMessage(messages, message);
      if (entry.withdraw) withdrawQuestion(messages);
    }
    this.#seq = entries.length;
    return { messages, stopReason, claimedUntil: entries.at(-1)?.claimedUntil };
  }

  /** It takes no signal: a cancelled run still saves its work. */
  async write(entry: LogEntry): Promise<void> {
    const { store, id } = this;
    const [seq, writer] = [this.#seq, crypto.randomUUID()];
    await this.#bounded(async () => {
      try {
        await store.append(id, seq, toStored({ ...entry, writer }));
      } catch (error) {
        // A store need not say why it failed. The log shows whether this write landed, or someone else's.
        const entries = await store.load(id);
        if (entries[seq]?.writer === writer) return;
        throw entries.length === seq ? error : conflict("changed this conversation first", error);
      }
    });
    this.#seq++;
  }

  async #bounded<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const scope = new Scope();
    const ms = Math.min(STORE_TIMEOUT_MS, this.savedBy - Date.now());
    scope.limit(ms, () => new DOMException("it did not answer in time", "TimeoutError"));
    try {
      const timed = untilAborted(work(), scope.signal);
      return await (signal ? untilAborted(timed, signal, CANCELLED_LOAD_MS) : timed);
    } catch (cause) {
      if (signal?.aborted) throw abortedBy(signal.reason);
      if (cause instanceof ConversationError) throw cause;
      const said = maskSecrets(describeError(cause));
      throw new ConversationError(
        "unavailable",
        `The store failed: ${said}. Check it and its permissions, then call again.`,
        { cause },
      );
    } finally {
      scope.release();
    }
  }
}
