// Finds the calls that a model has written as text.
import { isRecord, parseJson } from "../../support/values.js";
import type { Markers } from "./leak-markers.js";
import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { textOf } from "../../support/converse/blocks.js";

export interface LeakOptions {
  markers: Markers;
  toolNames: string[];
  expectsJson: boolean;
}

export interface Leak {
  span: Span;
  /** It calls an offered tool. Otherwise it is a stray token. */
  isCall: boolean;
}

/** A call names its tool within this many characters. */
export const HEAD_LENGTH = 400;
/** What the families write between a call's first token and the tool's name. */
const MARKUP =
  /^(?:[\s[{]|TOOL_CALLS\]|<_*function=|<[^\s<>]*invoke name="|<[^\s<>]+>|(?:function|assistant)(?=<)|(?:\w+ )?to=|functions\.|"type": ?"function",|"name":\s*")*/;
const CALLED_NAME = /^([\w-]+)(?:\s*[<>"{[(]|\n```|:\d|\.call\(| json|\s*$)/;
/** These two are for text without its whitespace. */
export const JSON_STARTS = ['{"type":"function"', '{"name":"'].flatMap((start) => [start, `[${start}`]);
const JSON_CALL =
  /^\[?\{(?:"type":"function",(?:"function":\{)?)?"name":"([\w-]+)",(?:"type":"function",)?"(?:parameters|arguments)":/;

export function tokensOf({ calls }: Markers): string[] {
  return Object.entries(calls).flat().filter(Boolean);
}

/** The calls and stray tokens in a text from `answerStart` on, outside code. `hasCall` is about real calls beside it. */
export function leaksIn(text: string, answerStart: number, hasCall: boolean, options: LeakOptions): Leak[] {
  const { markers, toolNames, expectsJson } = options;
  const tokens = tokensOf(markers);
  const answer = text.slice(answerStart).trim();
  if (tokens.length === 0 || toolNames.length === 0 || !/[<[{]/.test(answer)) return [];
  if (expectsJson && parseJson(answer) !== undefined) return [];
  if (markers.writesJsonCalls && !expectsJson && toolNames.includes(calledInJson(answer, hasCall) ?? ""))
    return [{ span: [answerStart, text.length], isCall: true }];

  const escaped = tokens.map((token) => token.replace(/[|[\]]/g, "\\$&"));
  const scanner = new RegExp(`\`+|~{3,}|\n|${escaped.join("|")}`, "g");
  scanner.lastIndex = answerStart;
  const leaks: Leak[] = [];
  let quote = "";
  let namesOtherTool = false;
  for (let match = scanner.exec(text); match; match = scanner.exec(text)) {
    const { 0: token, index: start } = match;
    const isToken = tokens.includes(token);
    if (!isToken) quote = quoteAfter(quote, token);
    if (!isToken || quote) continue;

    const end = scanner.lastIndex + (text[scanner.lastIndex] === ">" ? 1 : 0);
    const afterMarkup = text.slice(end, end + HEAD_LENGTH).replace(MARKUP, "");
    const closer = markers.calls[token];
    const name = closer === undefined ? undefined : CALLED_NAME.exec(afterMarkup)?.[1];
    // A plain tag inside a sentence is a word of that sentence, and `</function>` may end an answer in XML.
    const standsOut = /[|｜[]/.test(token) || start === answerStart || /[\n>]/.test(text.charAt(start - 1));
    const isLast = afterMarkup === "";
    const isStray = /[|｜]|tool_call/i.test(token) && (hasCall ? standsOut || isLast : standsOut && isLast);
    if (name && (toolNames.includes(name) || name.startsWith("tooluse_"))) {
      const closerStart = closer ? text.indexOf(closer, end) : -1;
      scanner.lastIndex = closer && closerStart >= 0 ? closerStart + closer.length : text.length;
      leaks.push({ span: [start, scanner.lastIndex], isCall: true });
    } else if (name) namesOtherTool = true;
    else if (!namesOtherTool && isStray) leaks.push({ span: [start, end], isCall: false });
  }
  return leaks;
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

export function headOf(text: string): string {
  return text.slice(0, HEAD_LENGTH).replace(/\s/g, "");
}

// A reply as one text, across its blocks.

export type Span = [start: number, end: number];

/** The code mark that is open after this mark or line break. Only a fence outlasts its line. */
function quoteAfter(open: string, mark: string): string {
  if (mark === "\n") return open.length < 3 ? "" : open;
  if (open === "") return mark;
  return mark.startsWith(open) ? "" : open;
}

export function leadingThoughts(text: string, tags: string[], isCut: boolean) {
  const thoughts: string[] = [];
  let answerStart = 0;
  for (;;) {
    const rest = text.slice(answerStart).trimStart();
    if (thoughts.length > 0) answerStart = text.length - rest.length;
    const tag = tags.find((name) => rest.startsWith(`<${name}>`));
    const end = tag ? rest.indexOf(`</${tag}>`) : -1;
    if (!tag || (end < 0 && !isCut)) return { thoughts, answerStart };
    thoughts.push(rest.slice(`<${tag}>`.length, end < 0 ? undefined : end).trim());
    answerStart = end < 0 ? text.length : text.length - rest.length + end + `</${tag}>`.length;
  }
}

/** The spans are in order, and count through the text of all the blocks. */
export function withoutSpans(content: ContentBlock[], spans: Span[]): ContentBlock[] {
  let blockStart = 0;
  let next = 0;
  return content.flatMap((block): ContentBlock[] => {
    const text = textOf([block]);
    let kept = "";
    let from = 0;
    for (let span = spans[next]; span && span[0] < blockStart + text.length; span = spans[++next]) {
      kept += text.slice(from, Math.max(span[0] - blockStart, 0));
      from = span[1] - blockStart;
      if (from > text.length) break;
    }
    kept += text.slice(from);
    blockStart += text.length;
    if (kept === text) return [block];
    if (kept === "") return [];
    const { citationsContent } = block;
    return [
      citationsContent
        ? { citationsContent: { ...citationsContent, content: [{ text: kept }] } }
        : { text: kept },
    ];
  });
}
