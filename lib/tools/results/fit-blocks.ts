import type { ToolResultContentBlock as Block } from "@aws-sdk/client-bedrock-runtime";
import { cutText, endsOf, ROOM_FOR_NOTICE, type Excerpt } from "../../support/cut-text.js";
import { isBlank, mediaKind } from "../../support/converse/blocks.js";
import { dataText } from "../../support/json/json-text.js";
import { liveKindOf, notData } from "../../support/json/live-things.js";
import { usableMedia, withOwnBytes } from "../../support/converse/media.js";
import { isTooDeep } from "../../support/converse/tool-input.js";
import { fileLeftOut, RESULT_CUT, type Warn } from "../../support/converse/warnings.js";

/** What `toolContent` returns. */
export class ToolContent {
  constructor(readonly blocks: readonly Block[]) {}
}

/** Return this from a tool to answer with Converse's own result blocks: images, documents, or unquoted text. */
export function toolContent(blocks: readonly Block[]): ToolContent {
  return new ToolContent(blocks);
}

/** As `JSON.stringify` writes half a surrogate pair, which some models refuse once it is parsed. */
const HALF_CHARACTER = /\\ud[89a-f]/;

/** A block with one member, and its text, which is what counts toward the limit. */
interface Piece {
  block: Block;
  text: Excerpt;
}

/**
 * Copies of a result's blocks, so that the tool cannot change a recorded result, with all their text inside one limit.
 * Files are always kept. It throws if the blocks are not all data.
 */
export function fitBlocks(blocks: readonly Block[], maxChars: number, warn: Warn): Block[] {
  let room = maxChars;
  const pieces = blocks.flatMap((block, index) => {
    // Once the limit is passed, only the last block can show much of itself.
    const reach = room > 0 || index === blocks.length - 1 ? maxChars : 0;
    const own = toPieces(block, `result[${index}]`, reach, warn);
    room -= lengthOf(own) ?? Infinity;
    return own;
  });
  if (pieces.length === 0) return [{ text: "(no output)" }];
  if (room >= 0) return pieces.map(wholeBlock);

  warn(RESULT_CUT);
  const roomAtEachEnd = Math.max(maxChars - ROOM_FOR_NOTICE, 0) / 2;
  const start = takeWhole(pieces, roomAtEachEnd);
  const end = takeWhole(pieces.toReversed(), roomAtEachEnd).reverse();
  const middle = pieces.slice(start.length, pieces.length - end.length);
  const ends = {
    start: endsOf(middle[0]?.text ?? "").start,
    end: endsOf(middle.at(-1)?.text ?? "").end,
    length: lengthOf(pieces),
  };
  return [
    ...start.map(wholeBlock),
    { text: cutText(ends, maxChars - (lengthOf([...start, ...end]) ?? 0)) },
    ...middle.map(({ block }) => block).filter(mediaKind),
    ...end.map(wholeBlock),
  ];
}

function toPieces(given: Block, path: string, maxChars: number, warn: Warn): Piece[] {
  const liveKind = liveKindOf(given);
  if (liveKind) throw notData(path, liveKind);
  const members = Object.entries(given).filter(([, member]) => member !== undefined);
  return members.flatMap(([kind, member]: [string, unknown]): Piece[] => {
    let block = { [kind]: member } as unknown as Block;
    if (mediaKind(block)) {
      // The text is not needed, but a file's source may be a promise or a stream.
      dataText(block, path, 0);
      block = usableMedia(withOwnBytes(block));
      if (!mediaKind(block)) warn(fileLeftOut("it is empty, or of a kind that Bedrock does not take"));
    }
    if (mediaKind(block)) return [{ block, text: "" }];
    if (typeof block.text === "string") return isBlank(block.text) ? [] : [{ block, text: block.text }];
    const text =
      kind === "json" ? dataText(member, `${path}.json`, maxChars) : dataText(block, path, maxChars);
    return [{ block, text }];
  });
}

/** The first pieces, for as long as they fit whole. */
function takeWhole(pieces: Piece[], room: number): Piece[] {
  let chars = 0;
  const firstOver = pieces.findIndex(({ text }) => typeof text !== "string" || (chars += text.length) > room);
  return firstOver < 0 ? pieces : pieces.slice(0, firstOver);
}

function wholeBlock({ block, text: whole }: Piece): Block {
  const text = endsOf(whole).start;
  if (mediaKind(block)) return block;
  // Bedrock takes only an object as `json`, and the SDK writes dates, maps and URLs in it wrongly.
  if ((block.json || block.searchResult) && text.startsWith("{") && !HALF_CHARACTER.test(text)) {
    const copy = JSON.parse(block.json ? `{"json":${text}}` : text) as Block;
    if (!isTooDeep(copy.json ?? copy)) return copy;
  }
  return { text: text.toWellFormed() };
}

/** `undefined` if a piece was too long to be measured. */
function lengthOf(pieces: Piece[]): number | undefined {
  let total = 0;
  for (const { text } of pieces) {
    const length = endsOf(text).length;
    if (length === undefined) return undefined;
    total += length;
  }
  return total;
}
