import type {
  GuardrailContentSource,
  ToolResultContentBlock as Block,
} from "@aws-sdk/client-bedrock-runtime";
import { textOf } from "../../support/converse/blocks.js";
import { isTextFormat } from "../../support/converse/media.js";
import { toJsonText } from "../../support/json/json-text.js";
import { fileLeftOut, type Warn } from "../../support/converse/warnings.js";
import { CUT_NOTICE } from "../../support/cut-text.js";
import { parseJson } from "../../support/values.js";
import type { Guardrail } from "./apply.js";
import { assess } from "./assess.js";
import { applyMasks, masksOfEach, type Mask } from "./masks.js";

const CUT_MARGIN_CHARS = 100;
const UNREADABLE = "the guardrail cannot read it";

/** A block's text, and the way to a block like it with other text. */
interface Guardable {
  text: string;
  withText: (text: string) => Block;
}

interface GuardSettings {
  sources: readonly GuardrailContentSource[];
  passUnreadable: boolean;
  warn: Warn;
}

/** A result's blocks with the guardrail's masks, or `undefined` if it blocks them. */
export async function guardContent(
  blocks: Block[],
  guardrail: Guardrail,
  { sources, passUnreadable, warn }: GuardSettings,
): Promise<Block[] | undefined> {
  const parts = blocks.map(guardable);
  const texts = parts.map((part) => part?.text ?? "");
  const masks = await assess(texts, sources, guardrail);
  if (masks === "blocked") return undefined;

  const masksByBlock = masksOfEach(texts, masks);
  return blocks.map((block, index) => {
    const part = parts[index];
    if (part) {
      const masked = applyMasks(part.text, [...masksByBlock[index]!, ...besideCuts(part.text)]);
      return masked === part.text ? block : part.withText(masked);
    }
    if (!block.document || passUnreadable) return block;
    warn(fileLeftOut(UNREADABLE));
    return { text: `[A document is left out: ${UNREADABLE}.]` };
  });
}

/** A match that the result's limit cut in two is whole nowhere, so what stands next to that cut goes too. */
function besideCuts(text: string): Mask[] {
  return [...text.matchAll(CUT_NOTICE)].flatMap(({ 0: notice, index }) => [
    { start: index - CUT_MARGIN_CHARS, end: index, label: "" },
    { start: index + notice.length, end: index + notice.length + CUT_MARGIN_CHARS, label: "" },
  ]);
}

function guardable(block: Block): Guardable | undefined {
  const { document } = block;
  if (block.text !== undefined) return { text: block.text, withText: (text) => ({ text }) };
  if (block.image ?? block.video) return undefined;
  if (block.json)
    return { text: toJsonText(block.json), withText: (text) => withJson(text, (json) => ({ json })) };
  if (!document) return { text: toJsonText(block), withText: (text) => withJson(text, (whole) => whole) };

  const { format = "txt", source } = document;
  const bytes = isTextFormat(format) ? source?.bytes : undefined;
  const text = bytes ? new TextDecoder().decode(bytes) : (source?.text ?? textOf(source?.content ?? []));
  // Text in another encoding would be checked as gibberish, and then read by the model as it is.
  if (!text || /[\0\ufffd]/.test(text)) return undefined;
  const sourceOf = (text: string) => (bytes ? { bytes: new TextEncoder().encode(text) } : { text });
  // The model reads a document's name and context too, so they are its first two lines here.
  const lines = [document.name, document.context].map((line = "") => line.replaceAll("\n", " "));
  return {
    text: [...lines, text].join("\n"),
    withText(masked) {
      const [name, context, ...body] = masked.split("\n");
      return {
        document: { ...document, name, context: context || undefined, source: sourceOf(body.join("\n")) },
      };
    },
  };
}

/** A mask in the place of a number leaves no JSON. */
function withJson(text: string, toBlock: (json: object) => object): Block {
  const json = parseJson(text);
  return json ? (toBlock(json) as Block) : { text };
}
