import type { DocumentFormat, ImageFormat } from "@aws-sdk/client-bedrock-runtime";
import { deepCopy, fromBase64 } from "../values.js";
import { mediaKind, type AnyBlock } from "./blocks.js";

/** Bedrock's limit for a request. */
export const MAX_DOCUMENTS = 5;

export const IMAGE_TYPES: Record<ImageFormat, string> = {
  png: "image/png",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
};
export const DOCUMENT_TYPES: Record<DocumentFormat, string> = {
  pdf: "application/pdf",
  csv: "text/csv",
  doc: "application/msword",
  docx: "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
  xls: "application/vnd.ms-excel",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  html: "text/html",
  txt: "text/plain",
  md: "text/markdown",
};

const FORMATS = {
  image: /^(png|jpeg|gif|webp)$/,
  document: /^(pdf|csv|docx?|xlsx?|html|txt|md|undefined)$/,
  video: /^(mkv|mov|mp4|webm|flv|mpeg|mpg|wmv|three_gp)$/,
};
const OTHER_NAMES = new Map([
  ["jpg", "jpeg"],
  ["htm", "html"],
  ["markdown", "md"],
  ["text", "txt"],
  ["plain", "txt"],
]);
/** How each kind of image begins. Bedrock refuses one whose label says otherwise. */
const IMAGE_STARTS = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };

/** Whether a document's bytes can be read as text. */
export function isTextFormat(format = ""): boolean {
  return /^(txt|md|csv|html)$/.test(format);
}

/** The block with its format as Bedrock wants it, or a note if it is media that Bedrock takes from no model. */
export function usableMedia<Block extends AnyBlock>(block: Block): Block | { text: string } {
  const kind = mediaKind(block);
  const media = kind && block[kind];
  if (!media) return block;
  const flaw = flawOfMedia(block);
  if (flaw) return mediaNote(block, flaw);
  const format = formatOf(block);
  return format === String(media.format) ? block : { ...block, [kind]: { ...media, format } };
}

export function flawOfMedia(block: AnyBlock): string | undefined {
  const kind = mediaKind(block);
  if (!kind) return undefined;
  const isGiven = (source: unknown) => Boolean(source) && (source as { length?: number }).length !== 0;
  if (!Object.values(block[kind]?.source ?? {}).some(isGiven)) return "it is empty";
  return FORMATS[kind].test(formatOf(block)) ? undefined : `Bedrock takes no ${formatOf(block)}`;
}

/** People write `JPEG`, `.pdf` and `image/png`. */
function formatOf({ image, document, video }: AnyBlock): string {
  const start = String.fromCharCode(...(image?.source?.bytes?.subarray(0, 12) ?? []));
  const real = Object.entries(IMAGE_STARTS).find(([, pattern]) => pattern.test(start))?.[0];
  const written = String((image ?? document ?? video)?.format)
    .trim()
    .toLowerCase()
    .replace(/^.*[./]/, "");
  return real ?? OTHER_NAMES.get(written) ?? written;
}

/** `Text/CSV; charset=utf-8` is `text/csv`. */
export function bareMediaType(mediaType: string): string {
  const [type = ""] = mediaType.split(";", 1);
  return type.trim().toLowerCase();
}

/** A copy of a media block that shares no bytes with it. Base64 and an `ArrayBuffer` count as bytes. */
export function withOwnBytes<Block extends AnyBlock>(block: Block): Block {
  const copy = deepCopy(block);
  const kind = mediaKind(block) ?? "image";
  const bytes: Uint8Array | string | undefined = block[kind]?.source?.bytes;
  if (!bytes) return copy;
  const source = { bytes: typeof bytes === "string" ? fromBase64(bytes) : new Uint8Array(bytes).slice() };
  return { ...copy, [kind]: { ...copy[kind], source } };
}

export function mediaNote(block: AnyBlock, why: string): { text: string } {
  const what = block.document
    ? `The document "${block.document.name}"`
    : `This ${mediaKind(block) ?? "content"}`;
  return { text: `[${what} is left out: ${why}.]` };
}

/** A note that took a file's place as the history was written is all that the history has of that file. */
export function isFileNote({ text }: AnyBlock): boolean {
  return /^\[(?!The middle ).{1,1000}? is left out: .{1,200}\.\]$/.test(text ?? "");
}
