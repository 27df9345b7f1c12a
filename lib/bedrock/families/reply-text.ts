// A reply as one text, across its blocks.
import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { textOf } from "../../support/converse/blocks.js";

export type Span = [start: number, end: number];

/** The code mark that is open after this mark or line break. Only a fence outlasts its line. */
export function quoteAfter(open: string, mark: string): string {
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
