import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { clientCalls, textOf } from "../../support/converse/blocks.js";
import { MalformedReply } from "../refusals/failures.js";
import { ANY_FAMILY, type Markers } from "./leak-markers.js";
import type { Delta, OnDelta } from "../wire/reply-assembler.js";
import {
  HEAD_LENGTH,
  headOf,
  JSON_STARTS,
  leadingThoughts,
  leaksIn,
  tokensOf,
  withoutSpans,
  type LeakOptions,
  type Span,
} from "./written-calls.js";

/** Claude's tag also comes with a namespace, or with other quotes. */
const ANY_INVOKE = /<(?:\w{1,16}:)?invoke\s{1,8}name=["']?([\w-]{1,64})["']?/g;
const WRITTEN_CALL = "the model wrote a tool call as text";

/** One attempt's filter: leading thoughts become reasoning, and a call written as text is never the answer. */
export class LeakFilter {
  readonly #markers: Markers;
  readonly #tokens: string[];
  /** A stream starts before its answer, and is held from its first token on, since only its end can judge that. */
  #phase: "unstreamed" | "leading" | "thinking" | "answering" | "held" = "unstreamed";
  #pending = "";
  #thought = { closer: "", text: "" };
  readonly #sent = { thoughts: 0, characters: 0 };
  /** The place in Bedrock's reply of the text that is being read. */
  #index = 0;
  /** The places of the blocks that have held nothing but thoughts, and so leave the reply. */
  readonly #emptied = new Set<number>();

  constructor(
    private readonly options: LeakOptions,
    private readonly emit: OnDelta,
  ) {
    const { thoughts, calls, writesJsonCalls } = options.markers;
    const hasTools = options.toolNames.length > 0;
    this.#markers = { thoughts, calls, writesJsonCalls: writesJsonCalls && hasTools && !options.expectsJson };
    this.#tokens = hasTools ? tokensOf(options.markers) : [];
  }

  get #isIdle(): boolean {
    return this.#tokens.length === 0 && this.#markers.thoughts.length === 0;
  }

  /** Passes on at once what is certain, and holds back text that may be a marker. */
  push(delta: Delta): void {
    if (delta.type === "tool_input" || this.#isIdle) return this.emit(delta);
    if (delta.type === "reasoning") return this.emit({ ...delta, index: this.#placeOf(delta.index) });
    this.#index = delta.index;
    if (this.#sent.characters === 0 && this.#phase !== "held") this.#emptied.add(delta.index);
    if (this.#phase === "unstreamed") this.#phase = "leading";
    let rest = delta.delta;
    while (rest !== "" && this.#phase !== "held") {
      if (this.#phase === "leading") rest = this.#readLead(rest);
      else if (this.#phase === "thinking") rest = this.#readThought(rest);
      else return this.#readAnswer(rest);
    }
  }

  /** The whole reply's blocks, cleaned. After a stream, it also emits what was held back. */
  finish(content: ContentBlock[], isCut: boolean, stopReason?: string): ContentBlock[] {
    const hasCall = clientCalls(content).length > 0;
    const cleaned = this.#isIdle ? content : this.#cleaned(content, isCut, hasCall);
    if (!hasCall && !isCut) this.#refuseAnyFamilysCall(cleaned, stopReason);
    return cleaned;
  }

  #cleaned(content: ContentBlock[], isCut: boolean, hasCall: boolean): ContentBlock[] {
    const text = textOf(content);
    const { thoughts, answerStart } = leadingThoughts(text, this.#markers.thoughts, isCut);
    const leaks = leaksIn(text, answerStart, hasCall, this.options).map(({ span }) => span);
    const isCloser = ([start, end]: Span) =>
      Object.values(this.#markers.calls).includes(text.slice(start, end));
    const isAnswer =
      leaks.every(isCloser) && (!leaks[0] || text.slice(answerStart, leaks[0][0]).trim() !== "");
    if (!hasCall && !isAnswer) throw new MalformedReply(WRITTEN_CALL);

    let cleaned = withoutSpans(content, [[0, answerStart], ...leaks]);
    const isBlank = leaks.length > 0 && textOf(cleaned).trim() === "";
    if (isBlank) cleaned = cleaned.filter((block) => textOf([block]) === "");
    if (this.#phase !== "unstreamed") {
      for (const thought of thoughts.slice(this.#sent.thoughts)) this.#sendThought(thought);
      this.#sendText(textOf(cleaned).slice(this.#sent.characters));
    }
    const reasoning = thoughts
      .filter(Boolean)
      .map((text) => ({ reasoningContent: { reasoningText: { text } } }));
    return [...reasoning, ...cleaned];
  }

  #readLead(piece: string): string {
    this.#pending += piece;
    if (piece.trim() === "") return "";
    const lead = this.#pending.trimStart();
    const { thoughts: tags, writesJsonCalls } = this.#markers;
    const tag = tags.find((name) => lead.startsWith(`<${name}>`));
    if (tag) {
      this.#phase = "thinking";
      this.#pending = "";
      this.#thought = { closer: `</${tag}>`, text: "" };
      return lead.slice(`<${tag}>`.length);
    }
    const head = headOf(lead);
    const starts = [...this.#tokens.map(headOf), ...(writesJsonCalls ? JSON_STARTS : [])];
    if (starts.some((start) => head.startsWith(start))) this.#phase = "held";
    const mayBeMarker = [...starts, ...tags.map((name) => `<${name}>`)].some((start) =>
      start.startsWith(head),
    );
    if (this.#phase === "held" || (mayBeMarker && lead.length < HEAD_LENGTH)) return "";

    const answer = this.#sent.thoughts > 0 ? lead : this.#pending;
    this.#phase = "answering";
    this.#pending = "";
    return answer;
  }

  /** A thought is sent only once it closes, since one that never does is the answer. */
  #readThought(piece: string): string {
    const { closer } = this.#thought;
    const text = this.#pending + piece;
    const end = text.indexOf(closer);
    if (end < 0) {
      this.#thought.text += text.slice(0, -closer.length);
      this.#pending = text.slice(-closer.length);
      return "";
    }
    this.#sendThought((this.#thought.text + text.slice(0, end)).trim());
    this.#phase = "leading";
    this.#pending = "";
    return text.slice(end + closer.length);
  }

  #readAnswer(piece: string): void {
    const text = this.#pending + piece;
    let certain = text.length;
    for (const { index } of text.matchAll(/[<[]/g)) {
      const head = text.slice(index, index + HEAD_LENGTH);
      if (this.#tokens.some((token) => head.startsWith(token))) this.#phase = "held";
      else if (!this.#tokens.some((token) => token.startsWith(head))) continue;
      certain = index;
      break;
    }
    this.#sendText(text.slice(0, certain));
    this.#pending = text.slice(certain);
  }

  #sendThought(delta: string): void {
    const index = this.#sent.thoughts++;
    if (delta) this.emit({ type: "reasoning", delta, index });
  }

  #sendText(delta: string): void {
    this.#sent.characters += delta.length;
    if (!delta) return;
    this.#emptied.delete(this.#index);
    this.emit({ type: "text", delta, index: this.#placeOf(this.#index) });
  }

  /** Each thought has become a block ahead of the others. */
  #placeOf(index: number): number {
    return index + this.#sent.thoughts - this.#emptied.size;
  }

  /** For a reply that has no call. */
  #refuseAnyFamilysCall(content: ContentBlock[], stopReason: string | undefined): void {
    if (this.options.markers.saysWhenItCalls && stopReason !== "tool_use") return;
    const options = { ...this.options, markers: ANY_FAMILY };
    const thoughts = content.flatMap(({ reasoningContent }) => reasoningContent?.reasoningText?.text ?? []);
    const holdsCall = (text: string) =>
      leaksIn(text.replace(ANY_INVOKE, '<invoke name="$1"'), 0, false, options).some(({ isCall }) => isCall);
    if ([textOf(content), ...thoughts].some(holdsCall)) throw new MalformedReply(WRITTEN_CALL);
  }
}
