import type { Message, StopReason } from "@aws-sdk/client-bedrock-runtime";
import { appendMessage } from "../support/converse/blocks.js";
import { arrivalsIn, isSameArrival, keyOfArrival, stopMarkOf, type ArrivalId } from "./arrivals.js";
import { noteOfGone, stepsFor, stepsThatRan } from "./call-list.js";
import { openTurnOf, resultsOf, type OpenTurn } from "./open-turn.js";
import {
  answerFrom,
  blocksOfParts,
  callsOf,
  isArrival,
  isQuestion,
  isReply,
  toMessage,
  type Arrival,
  type Draft,
  type HistoryBlock,
  type Part,
  type Question,
  type Stop,
} from "./parts.js";
import { Past } from "./past.js";
import { partsOf } from "./plain.js";

type PlainFacts = { at: number; stopReason?: StopReason; isGated?: (name: string) => boolean };

/** A conversation's parts, and the turn that they may end in. It is the same for a live run and for a loaded one. */
export class History {
  parts: Part[] = [];
  nextId = 0;
  openTurn: OpenTurn | undefined;
  #unnamedQuestions = 0;
  /** The question that was replaced last, until another has taken its place. */
  justReplaced: string | undefined;
  /** What going back has dropped. These ids are never given out again. */
  goneIds = { calls: new Set<string>(), prompts: new Set<string>() };
  /** They join the parts before the next model call. */
  waiting: Draft<Arrival>[] = [];
  /** Of all that has ever arrived. */
  readonly arrivedKeys = new Set<string>();
  /** What a snapshot has left out. `parts` then begins with the oldest question that has a step which is whole. */
  past = new Past();
  /** What the next question takes over from one that it replaces. */
  #inherited: Pick<Question, "earlier" | "seq"> = {};

  /** Less the results of an open turn. */
  get blocks(): HistoryBlock[] {
    return blocksOfParts(this.parts);
  }

  /** Less the results of an open turn. */
  get wholeMessages(): Message[] {
    const messages: Message[] = [];
    for (const part of this.parts) appendMessage(messages, toMessage(part));
    return messages;
  }

  /** With all finished work. */
  get messages(): Message[] {
    const messages = this.wholeMessages;
    if (this.openTurn) appendMessage(messages, toMessage(resultsOf(this.openTurn)));
    return messages;
  }

  /** The newest one. */
  get question(): Question | undefined {
    return this.parts.findLast(isQuestion);
  }

  get hasUnansweredQuestion(): boolean {
    const index = this.parts.findLastIndex(isQuestion);
    return index >= 0 && (this.waiting.length > 0 || !answerFrom(this.parts, index));
  }

  indexOfQuestion(promptId: string): number {
    return this.parts.findLastIndex((part) => isQuestion(part) && part.promptId === promptId);
  }

  hadQuestion(promptId: string): boolean {
    return this.goneIds.prompts.has(promptId) || this.past.has("goneQuestion", promptId);
  }

  hasArrived(id: ArrivalId): boolean {
    return this.arrivedKeys.has(keyOfArrival(id)) || this.past.has("arrival", keyOfArrival(id));
  }

  arrive(arrival: Draft<Arrival>): void {
    this.arrivedKeys.add(keyOfArrival(arrival));
    this.waiting = [...this.waiting, arrival];
  }

  deliver(arrival: Draft<Arrival>): void {
    this.waiting = this.waiting.filter((other) => !isSameArrival(other, arrival));
    this.add(arrival);
  }

  /** Has it wait again or, if it `isWithdrawn`, drops it. */
  undeliver(id: ArrivalId, isWithdrawn: boolean): void {
    const isIt = (part: Part) => isArrival(part) && isSameArrival(part, id);
    const waiting = [...arrivalsIn(this.parts.filter(isIt)), ...this.waiting];
    this.waiting = isWithdrawn ? waiting.filter((other) => !isSameArrival(other, id)) : waiting;
    this.parts = this.parts.filter((part) => !isIt(part));
    this.#dropLastMark();
  }

  /** To read only: the same history, after some parts that were read back from before a snapshot. */
  after(earlier: Part[]): History {
    return Object.assign(new History(), this, { parts: [...earlier, ...this.parts] });
  }

  add(draft: Draft): void {
    this.#closeTurn();
    if (draft.kind === "question" || draft.kind === "late") this.#markIfStopped();
    const part = { ...draft, id: this.nextId };
    this.nextId += part.content.length;
    this.parts.push(part);
    if (isQuestion(part)) {
      Object.assign(part, this.#inherited);
      this.#inherited = {};
      this.justReplaced = undefined;
    }
    const calls = callsOf(part);
    if (calls.length > 0) this.openTurn = openTurnOf(calls);
  }

  /** `stopReason` is that of a reply in which the messages end. */
  addMessages(messages: Message[], { at, stopReason, isGated = () => false }: PlainFacts): void {
    for (const [index, message] of messages.entries()) {
      for (const part of partsOf(message, messages[index - 1], isGated)) {
        if (part.kind === "question")
          this.add({ ...part, at, promptId: `unnamed-question-${++this.#unnamedQuestions}` });
        else
          this.add(part.kind === "reply" && index === messages.length - 1 ? { ...part, stopReason } : part);
      }
    }
  }

  setStop(stop: Stop | undefined): void {
    const { question } = this;
    if (question) Object.assign(question, { stop, draft: undefined });
  }

  addToDraft(from: number, text: string): void {
    const { question } = this;
    if (question) question.draft = (question.draft ?? "").slice(0, from) + text;
  }

  /** Changes the open turn, which ends once each of its calls has a result. */
  updateTurn(change: (turn: OpenTurn) => unknown): void {
    const turn = this.openTurn;
    if (!turn) return;
    change(turn);
    if (turn.results.size === turn.calls.length) this.#closeTurn();
  }

  /** Takes out the newest question, or with `all` everything that was said since the last reply and its results. */
  withdraw(all: boolean): void {
    const kinds = all ? ["question", "correction"] : ["question"];
    do {
      const last = this.parts.at(-1);
      if (!last || !kinds.includes(last.kind)) return;
      this.parts.pop();
      if (!isQuestion(last)) continue;
      this.#dropLastMark();
      this.justReplaced = last.replaces;
      if (last.earlier) this.#inherited = { earlier: last.earlier, seq: last.seq };
      // An edit may keep its question's id. That id is free again, as it is for any question that is withdrawn.
      this.goneIds.prompts.delete(last.promptId);
    } while (all);
  }

  /** Goes back to a question: to keep it and its calls, or to drop it too. Gives the id of the first block that goes. */
  goBack(how: "regenerate" | "replace", promptId: string): number {
    const index = this.indexOfQuestion(promptId);
    if (index < 0) return Infinity;
    this.#closeTurn();
    const later = this.parts.slice(index);
    const kept = new Set(how === "replace" ? [] : [...later.slice(0, 1), ...stepsFor(later)]);
    const gone = later.filter((part) => !kept.has(part));
    this.parts = [...this.parts.slice(0, index), ...kept];
    const note = noteOfGone(gone);
    if (note) this.add(note);
    this.justReplaced = how === "replace" ? promptId : undefined;
    const question = later[0] as Question;
    const earlier = stepsThatRan(gone);
    if (how === "replace") this.#inherited = earlier.length > 0 ? { earlier, seq: question.seq } : {};
    else if (earlier.length > 0) question.earlier = [...(question.earlier ?? []), ...earlier];
    if (how === "regenerate") Object.assign(question, { stop: undefined, draft: undefined });
    // Going back undoes no job, so the model hears of a late result again. Nor does it drop a message that none has taken.
    const lastReply = later.findLastIndex(isReply);
    const isOwed = (part: Part) => part.kind === "late" || later.indexOf(part) > lastReply;
    this.waiting = [...arrivalsIn(gone.filter(isArrival).filter(isOwed)), ...this.waiting];

    for (const part of gone) {
      if (isQuestion(part)) this.goneIds.prompts.add(part.promptId);
      for (const { toolUseId = "" } of callsOf(part)) this.goneIds.calls.add(toolUseId);
    }
    return gone[0]?.id ?? Infinity;
  }

  /** Gives a function that makes the history again what it is now. */
  bookmark(): () => void {
    const parts = [...this.parts];
    const openTurn = this.openTurn;
    const goneIds = structuredClone(this.goneIds);
    return () => {
      const kept = new Set(arrivalsIn(parts).map(keyOfArrival));
      this.waiting = [...arrivalsIn(this.parts), ...this.waiting].filter(
        (arrival) => !kept.has(keyOfArrival(arrival)),
      );
      this.parts = parts;
      this.openTurn = openTurn;
      this.goneIds = goneIds;
      this.justReplaced = undefined;
      this.#inherited = {};
    };
  }

  /** With nothing between them, a stopped question and the next would be one message, and both would be asked. */
  #markIfStopped(): void {
    const stop = this.question?.stop;
    if (!stop?.by || this.parts.at(-1)?.kind === "reply") return;
    const exchange = this.parts.slice(this.parts.findLastIndex(isQuestion));
    if (!exchange.some((part) => part.kind === "reply" && part.isStopMark)) this.add(stopMarkOf(stop.text));
  }

  #dropLastMark(): void {
    const last = this.parts.at(-1);
    if (last?.kind === "reply" && last.isStopMark) this.parts.pop();
  }

  #closeTurn(): void {
    const turn = this.openTurn;
    this.openTurn = undefined;
    if (turn?.results.size) this.add(resultsOf(turn));
  }
}
