import type { ToolResultContentBlock as Block } from "@aws-sdk/client-bedrock-runtime";
import { textOf } from "../../messages/blocks.js";
import { toJsonText } from "../../messages/json-text.js";
import { fileLeftOut, type Warn } from "../../messages/warnings.js";
import { parseJson } from "../../support/values.js";
import { assess, type Guardrail } from "./assess.js";
import { applyMasks } from "./masks.js";

const TEXT_FORMATS = ["txt", "md", "csv", "html"];
const UNREADABLE = "the guardrail cannot read it";

/** A block's text, and the way to a block like it with other text. */
interface Reading {
  text: string;
  withText: (text: string) => Block;
}

/** A result's blocks with the guardrail's masks, or `undefined` if it blocks them. */
export async function guardContent(
  blocks: Block[],
  guardrail: Guardrail,
  { passUnreadable, warn }: { passUnreadable: boolean; warn: Warn },
): Promise<Block[] | undefined> {
  const readings = blocks.map(readingOf);
  const whole = readings.map((reading) => readable(reading?.text ?? "")).join("\n");
  // Prompt attacks are looked for only in what is sent as input.
  const { isBlocked, masks } = await assess(whole, "INPUT", guardrail);
  if (isBlocked) return undefined;

  let nextOffset = 0;
  return blocks.map((block, index) => {
    const reading = readings[index];
    const offset = nextOffset;
    nextOffset += (reading?.text.length ?? 0) + 1;
    if (reading) {
      const masked = applyMasks(reading.text, offset, masks);
      return masked === reading.text ? block : reading.withText(masked);
    }
    if (!block.document || passUnreadable) return block;
    warn(fileLeftOut(UNREADABLE));
    return { text: `[A document is left out: ${UNREADABLE}.]` };
  });
}

/** In JSON, `\n` would join the word after it and hide a match. Each escape keeps its length, so masks keep their places. */
export function readable(text: string): string {
  if (!/^["[{]/.test(text)) return text;
  const spaced: Record<string, string> = { n: " \n", r: " \r", t: " \t", '"': ' "' };
  return text.replace(/\\(.)/g, (escape, letter: string) => spaced[letter] ?? escape);
}

function readingOf(block: Block): Reading | undefined {
  const { document } = block;
  if (block.text !== undefined) return { text: block.text, withText: (text) => ({ text }) };
  if (block.image ?? block.video) return undefined;
  if (!document)
    return { text: toJsonText(block), withText: (text) => (parseJson(text) ?? { text }) as Block };

  const { format = "txt", source } = document;
  const bytes = TEXT_FORMATS.includes(format) ? source?.bytes : undefined;
  const text = bytes ? new TextDecoder().decode(bytes) : (source?.text ?? textOf(source?.content ?? []));
  // Text in another encoding would be checked as gibberish, and then read by the model as it is.
  if (!text || /[\0\ufffd]/.test(text)) return undefined;
  const sourceOf = (text: string) => (bytes ? { bytes: new TextEncoder().encode(text) } : { text });
  return { text, withText: (text) => ({ document: { ...document, source: sourceOf(text) } }) };
}
