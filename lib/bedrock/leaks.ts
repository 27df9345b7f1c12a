import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { clientCalls, textOf } from "../messages/blocks.js";
import { isRecord, parseJson } from "../support/values.js";
import { MalformedReply } from "./failures.js";
import type { Markers } from "./leak-markers.js";
import type { Delta, OnDelta } from "./reply-assembler.js";
import { leadingThoughts, quoteAfter, withoutSpans, type Span } from "./reply-text.js";

interface LeakOptions {
  markers: Markers;
  toolNames: string[];
  expectsJson: boolean;
}

/** A call names its tool within this many characters. */
const HEAD_LENGTH = 400;
/** What the families write between a call's first token and the tool's name. */
const MARKUP =
  /^(?:[\s[{]|TOOL_CALLS\]|<_*function=|<[^\s<>]*invoke name="|<[^\s<>]+>|(?:function|assistant)(?=<)|(?:\w+ )?to=|functions\.|"type": ?"function",|"name":\s*")*/;
const CALLED_NAME = /^([\w-]+)(?:\s*[<>"{[(]|\n```|:\d|\.call\(| json|\s*$)/;
/** These two are for text without its whitespace. */
const JSON_STARTS = ['{"type":"function"', '{"name":"'].flatMap((start) => [start, `[${start}`]);
const JSON_CALL =
  /^\[?\{(?:"type":"function",(?:"function":\{)?)?"name":"([\w-]+)",(?:"type":"function",)?"(?:parameters|arguments)":/;

/** One attempt's filter: leading thoughts become reasoning, and a call written as text is never the answer. */
export class LeakFilter {
  readonly #markers: Markers;
  readonly #tokens: string[];
  /** A stream starts before its answer, and is held from its first token on, since only its end can judge that. */
  #phase: "unstreamed" | "leading" | "thinking" | "answering" | "held" = "unstreamed";
  #pending = "";
  #thought = { closer: "", text: "" };
  readonly #sent = { thoughts: 0, characters: 0 };

  constructor(
    private readonly options: LeakOptions,
    private readonly emit: OnDelta,
  ) {
    const { thoughts, calls, writesJsonCalls } = options.markers;
    const hasTools = options.toolNames.length > 0;
    this.#markers = { thoughts, calls, writesJsonCalls: writesJsonCalls && hasTools && !options.expectsJson };
    this.#tokens = hasTools ? Object.entries(calls).flat().filter(Boolean) : [];
  }

  get #isIdle(): boolean {
    return this.#tokens.length === 0 && this.#markers.thoughts.length === 0;
  }

  /** Passes on at once what is certain, and holds back text that may be a marker. */
  push(delta: Delta): void {
    if (delta.type !== "text" || this.#isIdle) return this.emit(delta);
    if (this.#phase === "unstreamed") this.#phase = "leading";
    let rest = delta.delta;
    while (rest !== "" && this.#phase !== "held") {
      if (this.#phase === "leading") rest = this.#readLead(rest);
      else if (this.#phase === "thinking") rest = this.#readThought(rest);
      else return this.#readAnswer(rest);
    }
  }

  /** The whole reply's blocks, cleaned. After a stream, it also emits what was held back. */
  finish(content: ContentBlock[], isCut: boolean): ContentBlock[] {
    if (this.#isIdle) return content;
    const text = textOf(content);
    const { thoughts, answerStart } = leadingThoughts(text, this.#markers.thoughts, isCut);
    const hasCall = clientCalls(content).length > 0;
    const leaks = this.#leaksIn(text, answerStart, hasCall);
    const isCloser = ([start, end]: Span) =>
      Object.values(this.#markers.calls).includes(text.slice(start, end));
    const isAnswer =
      leaks.every(isCloser) && (!leaks[0] || text.slice(answerStart, leaks[0][0]).trim() !== "");
    if (!hasCall && !isAnswer) throw new MalformedReply("the model wrote a tool call as text");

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
    this.#sent.thoughts++;
    if (delta) this.emit({ type: "reasoning", delta });
  }

  #sendText(delta: string): void {
    this.#sent.characters += delta.length;
    if (delta) this.emit({ type: "text", delta });
  }

  /** The calls and stray tokens in the answer, outside code. */
  #leaksIn(text: string, answerStart: number, hasCall: boolean): Span[] {
    const { toolNames, expectsJson } = this.options;
    const answer = text.slice(answerStart).trim();
    if (this.#tokens.length === 0 || (expectsJson && parseJson(answer) !== undefined)) return [];
    if (this.#markers.writesJsonCalls && toolNames.includes(calledInJson(answer, hasCall) ?? ""))
      return [[answerStart, text.length]];

    const tokens = this.#tokens.map((token) => token.replace(/[|[\]]/g, "\\$&"));
    const scanner = new RegExp(`\`+|~{3,}|\n|${tokens.join("|")}`, "g");
    scanner.lastIndex = answerStart;
    const leaks: Span[] = [];
    let quote = "";
    let namesOtherTool = false;
    for (let match = scanner.exec(text); match; match = scanner.exec(text)) {
      const { 0: token, index: start } = match;
      const isToken = this.#tokens.includes(token);
      if (!isToken) quote = quoteAfter(quote, token);
      if (!isToken || quote) continue;

      const end = scanner.lastIndex + (text[scanner.lastIndex] === ">" ? 1 : 0);
      const afterMarkup = text.slice(end, end + HEAD_LENGTH).replace(MARKUP, "");
      const closer = this.#markers.calls[token];
      const name = closer === undefined ? undefined : CALLED_NAME.exec(afterMarkup)?.[1];
      // A plain tag inside a sentence is a word of that sentence, and `</function>` may end an answer in XML.
      const standsOut = /[|｜[]/.test(token) || start === answerStart || /[\n>]/.test(text.charAt(start - 1));
      const isLast = afterMarkup === "";
      const isStray = /[|｜]|tool_call/i.test(token) && (hasCall ? standsOut || isLast : standsOut && isLast);
      if (name && (toolNames.includes(name) || name.startsWith("tooluse_"))) {
        const closerStart = closer ? text.indexOf(closer, end) : -1;
        scanner.lastIndex = closer && closerStart >= 0 ? closerStart + closer.length : text.length;
        leaks.push([start, scanner.lastIndex]);
      } else if (name) namesOtherTool = true;
      else if (!namesOtherTool && isStray) leaks.push([start, end]);
    }
    return leaks;
  }
}

/** The tool that a reply calls, if all of it is a call in JSON. */
function calledInJson(answer: string, hasCall: boolean): string | undefined {
  const json = answer.replace(/<\|\w{1,20}\|>$/, "").trimEnd();
  if (!/[}\];]/.test(json.slice(-1))) return undefined;
  // A stream has shown a call that does not begin with its name, and only asking again takes that back.
  const call = hasCall ? undefined : parseJson(json);
  if (isRecord(call) && (call.parameters ?? call.arguments)) return String(call.name);
  return JSON_CALL.exec(headOf(json))?.[1];
}

function headOf(text: string): string {
  return text.slice(0, HEAD_LENGTH).replace(/\s/g, "");
}
