import { isQuestion, type Part, type Question } from "../history/parts.js";
import { statusOf, transcriptOf, type ConversationStatus, type Exchange } from "../history/transcript.js";
import { Log } from "./log.js";
import { Replica } from "./replica.js";
import { historyBetween, recall } from "./snapshots/recall.js";
import type { ConversationStore } from "./store.js";

/**
 * A stored conversation, kept in memory for as long as you hold it. Passed to a run as `follower`, it saves the run from
 * reading the log again, and shows that run's work as it happens.
 */
export interface Follower {
  /** As it was last read. It is `empty` before the first `refresh`. */
  readonly state: ConversationStatus;
  /** Reads what has been written since. */
  refresh(): Promise<void>;
  /** The exchange of a question, or by default the newest. */
  exchange(promptId?: string): Promise<Exchange | undefined>;
}

/** It reads nothing until its first `refresh`, and never writes. */
export function followConversation(store: ConversationStore, conversationId: string): Follower {
  return new LogFollower(store, conversationId);
}

export class LogFollower implements Follower {
  readonly log: Log;
  /** What it has read, or what the latest run that it was passed to has made of that. */
  replica: Replica | undefined;
  /** The steps that a snapshot has left out of the exchange that was asked for last. */
  #gap: { question: Question; parts: Part[] } | undefined;

  constructor(
    store: ConversationStore,
    readonly conversationId: string,
  ) {
    this.log = new Log(store, conversationId);
  }

  get state(): ConversationStatus {
    const { replica } = this;
    if (!replica) return "empty";
    return statusOf(replica.conversation.history, replica.standing === "written to" || replica.isLeased);
  }

  async refresh(): Promise<void> {
    const known = this.replica;
    if (known?.standing === "written to" || (await known?.catchUp(this.log))) return;
    const replica = await Replica.of(this.log);
    if (this.replica === known) this.replica = replica;
  }

  async exchange(promptId?: string): Promise<Exchange | undefined> {
    // What a run failed to save has not happened.
    if (!this.replica || this.replica.standing === "astray") await this.refresh();
    const replica = this.replica!;
    const { history } = replica.conversation;
    const index =
      promptId === undefined ? history.parts.findLastIndex(isQuestion) : history.indexOfQuestion(promptId);
    if (index < 0)
      return transcriptOf({ parts: await recall(this.log, replica, { promptId }) }, "answered").exchanges[0];

    const question = history.parts[index] as Question;
    if (question.gap && this.#gap?.question !== question) await this.#readGap(question);
    const next = history.parts.findIndex((part, at) => at > index && isQuestion(part));
    const rest = history.parts.slice(index + 1, next < 0 ? undefined : next);
    const parts = [question, ...(question.gap ? this.#gap!.parts : []), ...rest];
    const transcript =
      next < 0 ? transcriptOf({ ...history, parts }, this.state) : transcriptOf({ parts }, "answered");
    return transcript.exchanges[0];
  }

  async #readGap(question: Question): Promise<void> {
    const replica = this.replica!;
    const history = await historyBetween(this.log, replica, question.seq ?? 0, replica.from);
    const later = history.parts.slice(history.indexOfQuestion(question.promptId) + 1);
    const firstWhole = later.filter(({ kind }) => kind === "reply")[question.gap?.replies ?? 0];
    this.#gap = { question, parts: later.slice(0, firstWhole && later.indexOf(firstWhole)) };
  }
}
