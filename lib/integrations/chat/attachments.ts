import type { ContentBlock, ImageFormat } from "@aws-sdk/client-bedrock-runtime";
import { isBlank, type AnyBlock } from "../../support/converse/blocks.js";
import { bareMediaType, DOCUMENT_TYPES, IMAGE_TYPES, MAX_DOCUMENTS } from "../../support/converse/media.js";
import { fromBase64, toBase64 } from "../../support/values.js";
import { checkFileBytes, checkTextChars } from "./limits.js";
import type { ChatOptions } from "./options.js";
import { BadPost, type PostedFile, type PostedPart } from "./post.js";

const TYPES = { ...IMAGE_TYPES, ...DOCUMENT_TYPES };
type Format = keyof typeof TYPES;

/** A posted message as a prompt. */
export function promptOf(
  parts: PostedPart[],
  { maxTextChars, maxAttachmentBytes }: Pick<ChatOptions, "maxTextChars" | "maxAttachmentBytes">,
): ContentBlock[] {
  checkTextChars(parts, maxTextChars);
  checkFileBytes(parts, maxAttachmentBytes);

  const prompt = parts.flatMap((part) => ("base64" in part ? blockOf(part) : isBlank(part.text) ? [] : part));
  if (prompt.length === 0) throw new BadPost("The user's message is empty.");
  if (prompt.filter((block) => "document" in block).length > MAX_DOCUMENTS) {
    throw new BadPost(`A message may have ${MAX_DOCUMENTS} documents at most.`);
  }
  return prompt;
}

/** No other kind of URL is taken, since fetching one would let a browser read what only the server can reach. */
export function readDataUrl(url: string): Pick<PostedFile, "base64" | "mediaType"> {
  const [header, mediaType = ""] = /^data:([^,]{0,256});base64,/i.exec(url) ?? [];
  if (!header) throw new BadPost("A file must be sent as base64 data. No URL is fetched.");
  return { mediaType, base64: url.slice(header.length) };
}

/** An image or a document of the history as a browser takes it, if its bytes are there. */
export function fileOf({ image, document }: AnyBlock): PostedFile | undefined {
  const { format = "txt", source } = image ?? document ?? {};
  if (!source?.bytes) return undefined;
  const filename = document && `${document.name}.${format}`;
  return { base64: toBase64(source.bytes), mediaType: TYPES[format], filename };
}

export function dataUrlOf({ mediaType, base64 }: PostedFile): string {
  return `data:${mediaType};base64,${base64}`;
}

/** @throws BadPost */
export function blockOf(file: PostedFile): ContentBlock.ImageMember | ContentBlock.DocumentMember {
  const { filename = "", mediaType } = file;
  const described = `The file ${JSON.stringify((filename || mediaType).slice(0, 100))}`;
  const format = formatOf(file);
  if (!format) throw new BadPost(`${described} is none of ${Object.keys(TYPES).join(", ")}.`);
  const source = { bytes: fromBase64(file.base64) };
  if (source.bytes.length === 0) throw new BadPost(`${described} is empty.`);
  if (isImage(format)) return { image: { format, source } };
  return { document: { format, source, name: filename.replace(/\.\w{1,8}$/, "") } };
}

/** The name comes first: Windows calls a CSV file an Excel sheet, and gives Markdown no type at all. */
function formatOf({ filename = "", mediaType }: PostedFile): Format | undefined {
  const formats = Object.keys(TYPES) as Format[];
  const name = filename.toLowerCase().replace(/\.jpg$/, ".jpeg");
  const type = bareMediaType(mediaType).replace("/jpg", "/jpeg");
  const known =
    formats.find((format) => name.endsWith(`.${format}`)) ?? formats.find((format) => TYPES[format] === type);
  return known ?? (/^text\/|^application\/(json|xml|yaml)$/.test(type) ? "txt" : undefined);
}

function isImage(format: Format): format is ImageFormat {
  return format in IMAGE_TYPES;
}
