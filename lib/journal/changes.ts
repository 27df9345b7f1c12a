import type { ContentBlock, Message, StopReason } from "@aws-sdk/client-bedrock-runtime";
import type { ArrivalId } from "../history/arrivals.js";
import { History } from "../history/history.js";
import { notePause, noteResult, type OpenTurn } from "../history/open-turn.js";
import { closedInnerCallsOf, toolsRunBy } from "../history/step-calls.js";
import type { Arrival, Draft, Question, ReplyPart, ResultFacts, Stop } from "../history/parts.js";
import type { ToolResultPart } from "../support/converse/blocks.js";
import type { Approval, PendingCall } from "../support/converse/decisions.js";
import { invalidRequest, type ConversationError } from "../support/errors/conversation-error.js";
import { omit } from "../support/values.js";
import { ending, FORMS, type Omission } from "../view/omissions.js";
import { isCompaction, type Base } from "../view/short-form.js";
import { omissionsOfCure, type Cure } from "./old-cures.js";

/** What is known of the last request that was answered. */
export interface Sent {
  modelId: string;
  /** Its messages were the blocks before this id. It is absent once the library has changed their view. */
  until?: number | undefined;
  /** As Bedrock counted all of it, and by estimate for the plan's tools and `system`. */
  tokens: number;
  fixedTokens: number;
  /** A fingerprint of each part that it had cached. */
  cached: Partial<Record<"tools" | "system" | "settings" | "messages", string>>;
}

/** One thing that happened to a conversation. These are stored, so a released one never changes its meaning. */
export type Change =
  /** A history from elsewhere: the caller's, an import, or a version 1 entry. */
  | { type: "messages"; messages: Message[]; at: number; stopReason?: StopReason | undefined }
  | ({ type: "question" } & Omit<Draft<Question>, "kind" | "stop" | "draft" | "earlier" | "gap" | "metadata">)
  /** What the caller keeps with the newest question. */
  | { type: "metadata"; metadata: Record<string, unknown> }
  | ({ type: "reply" } & Omit<Draft<ReplyPart>, "kind">)
  /** A run ended with no answer. A model is sent this only if it has `by`, and another question follows. */
  | ({ type: "stopped" } & Stop)
  | { type: "omit"; omissions: readonly Omission[] }
  | { type: "sent"; sent: Sent }
  /** Version 2 wrote this in place of `omit`. */
  | { type: "cure"; cure: Cure }
  | { type: "correction"; content: ContentBlock[] }
  /** The last reply's calls wait. A version 1 log does not say which. */
  | { type: "pause"; pending?: PendingCall[] }
  | { type: "decision"; toolUseId: string; decision: Approval }
  /** From here on, the calls that have no result may have started. */
  | { type: "claim" }
  /** They never did, and the turn is paused again. */
  | { type: "unclaim" }
  | ({ type: "result" } & ToolResultPart & ResultFacts)
  /** As `History.withdraw`. From version 3 on it `restores` what a question that it takes out had replaced. */
  | { type: "withdraw"; all?: boolean; restores?: boolean }
  /** Goes back to a question: to keep it and its calls, or to drop it too. */
  | { type: "regenerate" | "replace"; promptId: string }
  /** The reply that is being written has this text after its first `from` characters. */
  | { type: "draft"; from: number; text: string }
  /** Someone asks the run that holds the lease to stop. It means nothing to any other. */
  | { type: "stop" }
  /** Each has the whole of it, since a page of the log may hold only the second. */
  | ({ type: "arrive" | "deliver" } & Draft<Arrival>)
  | ({ type: "undeliver"; isWithdrawn: boolean } & ArrivalId)
  /** A change of the sub-agent's conversation, while this call has no result. */
  | { type: "inner"; toolUseId: string; change: Change };

/** A conversation as its changes have left it: what happened, and how much of that a model is shown. */
export class Conversation {
  readonly history = new History();
  omissions: readonly Omission[] = [];
  /** From a snapshot. */
  base: Base | undefined;
  lastSent: Sent | undefined;
  /** Until an edit has a reply. */
  #undoEdit: (() => void) | undefined;

  /** A refusal of the newest question would still bring back what it replaced. */
  get mayUndoEdit(): boolean {
    return this.#undoEdit !== undefined;
  }

  apply(change: Change): void {
    const { history } = this;
    switch (change.type) {
      case "messages":
        return history.addMessages(change.messages, change);
      case "question":
        this.endGuesses(change.at);
        return history.add({ kind: "question", ...omit(change, "type") });
      case "metadata":
        if (history.question) history.question.metadata = change.metadata;
        return;
      case "reply":
        this.#undoEdit = undefined;
        history.setStop(undefined);
        return history.add({ kind: "reply", ...omit(change, "type") });
      case "correction":
        return history.add({ kind: "correction", content: change.content });
      case "stopped":
        return history.setStop(change);
      case "omit":
        return this.#omit(change.omissions);
      case "sent":
        this.lastSent = change.sent;
        return;
      case "cure":
        return this.#omit(omissionsOfCure(change.cure, history.blocks));
      case "pause":
        return history.updateTurn((turn) => notePause(turn, change.pending));
      case "decision":
        return history.updateTurn((turn) => turn.decisions.set(change.toolUseId, change.decision));
      case "claim":
      case "unclaim":
        return history.updateTurn((turn) => (turn.isClaimed = change.type === "claim"));
      case "result":
        return history.updateTurn((turn) =>
          noteResult(turn, change, { ...change, ...factsOfAgent(turn, change) }),
        );
      case "withdraw":
        history.withdraw(change.all ?? false);
        this.#forgetWhatWent();
        return change.restores && history.justReplaced !== undefined ? this.#undoEdit?.() : undefined;
      case "regenerate":
      case "replace":
        return this.#goBack(change.type, change.promptId);
      case "draft":
        return history.addToDraft(change.from, change.text);
      case "stop":
        return;
      case "arrive":
        return history.arrive(omit(change, "type"));
      case "deliver":
        return history.deliver(omit(change, "type"));
      case "undeliver":
        history.undeliver(change, change.isWithdrawn);
        return this.#forgetWhatWent();
      case "inner":
        return this.agentOf(change.toolUseId)?.apply(change.change);
      default:
        throw unknown("change", (change as { type: unknown }).type);
    }
  }

  /** The conversation of an open call's sub-agent, which begins empty. */
  agentOf(toolUseId: string): Conversation | undefined {
    const turn = this.history.openTurn;
    if (!turn || turn.results.has(toolUseId)) return undefined;
    if (!turn.agents.has(toolUseId)) turn.agents.set(toolUseId, new Conversation());
    return turn.agents.get(toolUseId) as Conversation;
  }

  /** For a question that is asked at this time. */
  endGuesses(at: number): void {
    this.#end(({ until = Infinity }) => until <= at);
  }

  #end(ends: (omission: Omission) => boolean): void {
    this.#setOmissions(ending(this.omissions, ends, this.history.nextId));
  }

  #setOmissions(omissions: readonly Omission[]): void {
    if (omissions !== this.omissions) this.#forgetSentMessages();
    this.omissions = omissions;
  }

  #forgetSentMessages(): void {
    this.lastSent &&= { ...this.lastSent, until: undefined };
  }

  /** A summary may tell of a message that was taken out. */
  #forgetWhatWent(): void {
    const last = this.history.parts.at(-1);
    const end = last ? last.id + last.content.length : 0;
    this.#end((omission) => isCompaction(omission) && omission.since > end);
    if ((this.lastSent?.until ?? 0) > end) this.#forgetSentMessages();
  }

  #omit(omissions: readonly Omission[]): void {
    for (const { form } of omissions) if (!FORMS.includes(form)) throw unknown("omission", form);
    this.#setOmissions([...this.omissions, ...omissions]);
  }

  #goBack(how: "regenerate" | "replace", promptId: string): void {
    const omissions = this.omissions;
    const restore = how === "replace" ? this.history.bookmark() : undefined;
    this.#undoEdit =
      restore &&
      (() => {
        restore();
        this.omissions = omissions;
        this.#undoEdit = undefined;
      });
    const firstGone = this.history.goBack(how, promptId);
    this.#end(({ form, since }) => form !== "features" && since > firstGone);
    this.#forgetSentMessages();
  }
}

/** What outlasts a sub-agent's conversation, once its call has this result. */
function factsOfAgent(turn: OpenTurn, { toolResult: { toolUseId, status } }: ToolResultPart): ResultFacts {
  const agent = turn.agents.get(toolUseId);
  const call = agent && turn.calls.find((other) => other.toolUseId === toolUseId);
  if (!call) return {};
  return {
    innerCalls: closedInnerCallsOf(agent, call, { mayHaveRun: turn.isClaimed }),
    innerTools: status === "error" ? toolsRunBy(agent) : undefined,
  };
}

/** Going on without it could run a tool twice, or show a model what it must not see. */
function unknown(what: string, name: unknown): ConversationError {
  return invalidRequest(
    `The conversation holds the ${what} ${JSON.stringify(name)}, which this release does not know. Upgrade converse-tools.`,
  );
}
