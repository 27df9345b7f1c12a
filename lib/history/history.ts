import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { appendMessage, clientCalls } from "../support/converse/blocks.js";
import type { Cure } from "../view/omissions.js";
import { partsOf, toMessage, type Part } from "./plain.js";
import { omit } from "../support/values.js";
import type { Change, Stop } from "../journal/changes.js";
import { regenerated, replaced } from "./going-back.js";
import { openTurnOf, resultsOf, type OpenTurn } from "./open-turn.js";
import { answerFrom, callsOf, isQuestion, type Question, type RecordedPart } from "./parts.js";

/** A conversation as its changes have left it. `apply` alone alters it, for a live run and for a loaded one. */
export class ConversationState {
  #parts: RecordedPart[] = [];
  /** The parts as messages. It grows with them, and is built anew after one is taken out. */
  #messages: Message[] | undefined = [];
  #openTurn: OpenTurn | undefined;
  #unnamedQuestions = 0;
  #justReplaced: string | undefined;
  readonly #cures: Cure[] = [];
  readonly #goneIds = { calls: new Set<string>(), prompts: new Set<string>() };

  apply(change: Change): void {
    switch (change.type) {
      case "messages":
        return this.#addMessages(change);
      case "question":
      case "correction":
        return this.#add(toPart(change));
      case "reply":
        this.#setStop(undefined);
        return this.#add(toPart(change));
      case "stopped":
        return this.#setStop(change);
      case "cure":
        return void this.#cures.push(change.cure);
      case "pause":
        return this.#pause(change);
      case "decision":
        return void this.#openTurn?.decisions.set(change.toolUseId, change.decision);
      case "claim":
      case "unclaim":
        return this.#updateTurn({ isClaimed: change.type === "claim" });
      case "result":
        return this.#addResult(change);
      case "withdraw":
        return this.#withdraw(change.all ?? false);
      case "regenerate":
      case "replace":
        return this.#goBack(change);
    }
  }

  get parts(): readonly RecordedPart[] {
    return this.#parts;
  }

  get cures(): readonly Cure[] {
    return this.#cures;
  }

  get openTurn(): Readonly<OpenTurn> | undefined {
    return this.#openTurn;
  }

  /** The history less the results of an open turn. */
  get wholeMessages(): readonly Message[] {
    if (!this.#messages) {
      this.#messages = [];
      for (const part of this.#parts) appendMessage(this.#messages, toMessage(part));
    }
    return this.#messages;
  }

  /** The history with all finished work, in a list of its own. */
  get messages(): Message[] {
    const messages = [...this.wholeMessages];
    if (this.#openTurn) appendMessage(messages, toMessage(resultsOf(this.#openTurn)));
    return messages;
  }

  /** The newest one. */
  get question(): Question | undefined {
    return this.#parts.findLast(isQuestion);
  }

  get hasUnansweredQuestion(): boolean {
    const index = this.#parts.findLastIndex(isQuestion);
    return index >= 0 && !answerFrom(this.#parts, index);
  }

  /** The question that was replaced last, until another has taken its place. */
  get justReplaced(): string | undefined {
    return this.#justReplaced;
  }

  /** What going back has dropped. These ids are never given out again. */
  get goneIds(): { calls: ReadonlySet<string>; prompts: ReadonlySet<string> } {
    return this.#goneIds;
  }

  indexOfQuestion(promptId: string): number {
    return this.#parts.findLastIndex((part) => isQuestion(part) && part.promptId === promptId);
  }

  #add(part: RecordedPart): void {
    this.#closeTurn();
    this.#parts.push(part);
    if (this.#messages) appendMessage(this.#messages, toMessage(part));
    if (isQuestion(part)) this.#justReplaced = undefined;
    const calls = callsOf(part);
    if (calls.length > 0) this.#openTurn = openTurnOf(calls);
  }

  #updateTurn(fields: Partial<OpenTurn>): void {
    if (this.#openTurn) Object.assign(this.#openTurn, fields);
  }

  #pause({ pending }: Change & { type: "pause" }): void {
    this.#updateTurn({ hasPaused: true, savedPending: pending });
    const asked = this.#openTurn?.asked;
    for (const call of pending ?? [])
      asked?.set(call.toolUseId, [...(asked.get(call.toolUseId) ?? []), call]);
  }

  #setStop(stop: Stop | undefined): void {
    const { question } = this;
    if (question) question.stop = stop;
  }

  #closeTurn(): void {
    const turn = this.#openTurn;
    this.#openTurn = undefined;
    if (turn?.results.size) this.#add(resultsOf(turn));
  }

  #addMessages({ messages, at, stopReason }: Change & { type: "messages" }): void {
    const recorded = ({ kind, content }: Part, isLast: boolean): RecordedPart => {
      if (kind === "question")
        return { kind, content, at, promptId: `unnamed-question-${++this.#unnamedQuestions}` };
      return kind === "reply" && isLast ? { kind, content, stopReason } : { kind, content };
    };
    for (const [index, message] of messages.entries()) {
      const ownFields = omit(message, "role", "content");
      for (const part of partsOf(message))
        this.#add({ ...recorded(part, index === messages.length - 1), ownFields });
    }
  }

  #addResult({ toolResult, outcome }: Change & { type: "result" }): void {
    const turn = this.#openTurn;
    if (!turn) return;
    turn.results.set(toolResult.toolUseId, { toolResult });
    if (outcome) turn.outcomes.set(toolResult.toolUseId, outcome);
    if (turn.results.size === turn.calls.length) this.#closeTurn();
  }

  #withdraw(all: boolean): void {
    const kinds = all ? ["question", "correction"] : ["question"];
    do {
      const last = this.#parts.at(-1);
      if (!last || !kinds.includes(last.kind)) return;
      this.#parts.pop();
      this.#messages = undefined;
      if (!isQuestion(last)) continue;
      this.#justReplaced = last.replaces;
      // An edit may keep its question's id. That id is free again, as it is for any question that is withdrawn.
      this.#goneIds.prompts.delete(last.promptId);
    } while (all);
  }

  #goBack({ type, promptId }: Change & { type: "regenerate" | "replace" }): void {
    const index = this.indexOfQuestion(promptId);
    if (index < 0) return;
    this.#closeTurn();
    const before = this.#parts;
    this.#parts = type === "replace" ? replaced(before, index) : regenerated(before, index);
    this.#messages = undefined;
    this.#justReplaced = type === "replace" ? promptId : undefined;
    if (type === "regenerate") this.#setStop(undefined);

    const kept = new Set(this.#parts.slice(index));
    for (const part of before.slice(index).filter((part) => !kept.has(part))) {
      if (isQuestion(part)) this.#goneIds.prompts.add(part.promptId);
      for (const { toolUseId = "" } of clientCalls(part.content)) this.#goneIds.calls.add(toolUseId);
    }
  }
}

function toPart(change: Change & { type: "question" | "reply" | "correction" }): RecordedPart {
  const { type: kind, ...fields } = change;
  return { kind, ...fields } as RecordedPart;
}
