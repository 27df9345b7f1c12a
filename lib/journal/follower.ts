import { isQuestion, type Part, type Question } from "../history/parts.js";
import {
  statusOf,
  transcriptOf,
  type ConversationStatus,
  type Excerpt,
  type Exchange,
} from "../history/transcript.js";
import { frozenCopy } from "../support/values.js";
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
  /** The store has given the whole log where it was asked for a part, so each `refresh` reads all of it. */
  readonly ignoresRanges: boolean;
  /** Reads what has been written since. */
  refresh(): Promise<void>;
  /** The exchange of a question, or by default the newest. Its parts are frozen. */
  exchange(promptId?: string): Promise<Exchange | undefined>;
}

/** It reads nothing until its first `refresh`, and never writes. */
export function followConversation(store: ConversationStore, conversationId: string): Follower {
  return new LogFollower(store, conversationId);
}

type Steps = Pick<Exchange, "replies" | "steering">;

/** The steps of an exchange that change no more. */
interface Finished extends Steps {
  question: Question;
  /** The history's own list, which is replaced by any change but one at its end. */
  parts: Part[];
  /** The index of the part after these steps. */
  end: number;
}

export class LogFollower implements Follower {
  readonly log: Log;
  /** What it has read, or what the latest run that it was passed to has made of that. */
  replica: Replica | undefined;
  /** A run's exchange is asked for at each step, and only its last step is new. */
  readonly #finished = new WeakMap<Question, Finished>();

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

  get ignoresRanges(): boolean {
    return this.log.ignoresRanges;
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

    const { parts } = history;
    const question = parts[index] as Question;
    let known = this.#finished.get(question);
    if (known?.parts !== parts) {
      const gap = question.gap && (await this.#gapOf(question));
      known = { replies: gap?.replies ?? [], steering: gap?.steering ?? [], question, parts, end: index + 1 };
    }
    const finished = withNewSteps(known);
    this.#finished.set(question, finished);

    const rest = partsAfter(finished);
    const isNewest = finished.end + rest.length === parts.length;
    const excerpt = { ...(isNewest && history), parts: [question, ...rest] };
    return joined(finished, exchangeIn(excerpt, isNewest ? this.state : "answered"));
  }

  /** The steps that a snapshot has left out of an exchange. */
  async #gapOf(question: Question): Promise<Steps> {
    const replica = this.replica!;
    const history = await historyBetween(this.log, replica, question.seq ?? 0, replica.from);
    const later = history.parts.slice(history.indexOfQuestion(question.promptId) + 1);
    const firstWhole = later.filter(({ kind }) => kind === "reply")[question.gap?.replies ?? 0];
    return exchangeIn({ parts: [question, ...later.slice(0, firstWhole && later.indexOf(firstWhole))] });
  }
}

function withNewSteps(known: Finished): Finished {
  const rest = partsAfter(known);
  const added = rest.slice(0, rest.findLastIndex(({ kind }) => kind === "results") + 1);
  const steps = exchangeIn({ parts: [known.question, ...added] });
  // An imported history may go on after an answer, which still gives the exchange its state.
  if (steps.state !== "unfinished") return known;
  const { replies, steering } = joined(known, steps);
  return { ...known, replies, steering, end: known.end + added.length };
}

/** Up to the next question. */
function partsAfter({ parts, end }: Finished): Part[] {
  let next = end;
  while (next < parts.length && !isQuestion(parts[next]!)) next++;
  return parts.slice(end, next);
}

/** A run may go on from this very history, so a reader must not be able to change it. */
function exchangeIn(excerpt: Excerpt, state: ConversationStatus = "answered"): Exchange {
  return frozenCopy(transcriptOf(excerpt, state).exchanges[0]!);
}

function joined({ replies, steering }: Steps, later: Exchange): Exchange {
  const moved = later.steering.map((message) => ({
    ...message,
    afterReplies: replies.length + message.afterReplies,
  }));
  return { ...later, replies: replies.concat(later.replies), steering: steering.concat(moved) };
}
