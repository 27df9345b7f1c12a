import type { ToolResultContentBlock as Block } from "@aws-sdk/client-bedrock-runtime";
import { cutText, endsOf, ROOM_FOR_NOTICE, type Excerpt } from "../support/cut-text.js";
import { isBlank, mediaKind } from "./blocks.js";
import { DataWriter } from "./data-writer.js";
import { usableMedia, withOwnBytes } from "./media.js";
import { isTooDeep } from "./tool-input.js";

/** As `JSON.stringify` writes half a surrogate pair, which some models refuse once it is parsed. */
const HALF_CHARACTER = /\\ud[89a-f]/;

/** A block with one member. JSON is written only when it is needed, since most of a long result is left out. */
interface Piece {
  block: Block;
  path: string;
  /** What counts toward the limit: nothing for a file, and `undefined` for JSON that is not yet written. */
  text: Excerpt | undefined;
}

/**
 * Copies of a result's blocks, so that the tool cannot change a recorded result, with all their text inside one limit.
 * Files are always kept. It throws if the blocks are not all data.
 */
export function fitBlocks(blocks: readonly Block[], maxChars: number): Block[] {
  const writer = new DataWriter(maxChars);
  writer.check(blocks, "result");
  const pieces = blocks.flatMap((block, index) => toPieces(block, `result[${index}]`));
  if (pieces.length === 0) return [{ text: cutText("(no output)", maxChars) }];

  const all = takeWhole(pieces, maxChars, writer);
  if (all.blocks.length === pieces.length) return all.blocks;

  const roomAtEachEnd = Math.max(maxChars - ROOM_FOR_NOTICE, 0) / 2;
  const start = takeWhole(pieces, roomAtEachEnd, writer);
  const end = takeWhole(pieces.toReversed(), roomAtEachEnd, writer);
  const middle = pieces.slice(start.blocks.length, pieces.length - end.blocks.length);
  const ends = {
    start: endsOf(middle[0]?.text ?? "").start,
    end: endsOf(middle.at(-1)?.text ?? "").end,
    length: totalLength(pieces),
  };
  return [
    ...start.blocks,
    { text: cutText(ends, maxChars - start.chars - end.chars) },
    ...middle.map(({ block }) => block).filter(mediaKind),
    ...end.blocks.reverse(),
  ];
}

function toPieces(given: Block, path: string): Piece[] {
  return Object.entries(given).flatMap(([kind, member]: [string, unknown]): Piece[] => {
    if (member === undefined) return [];
    const single = { [kind]: member } as unknown as Block;
    const block: Block = mediaKind(single) ? usableMedia(withOwnBytes(single)) : single;
    if (mediaKind(block)) return [{ block, path, text: "" }];
    if (typeof block.text !== "string") return [{ block, path, text: undefined }];
    return isBlank(block.text) ? [] : [{ block, path, text: block.text }];
  });
}

/** The first pieces, for as long as they fit whole. */
function takeWhole(pieces: Piece[], room: number, writer: DataWriter): { blocks: Block[]; chars: number } {
  const blocks: Block[] = [];
  let chars = 0;
  for (const piece of pieces) {
    piece.text ??= writeJson(piece, writer);
    if (typeof piece.text !== "string" || chars + piece.text.length > room) break;
    blocks.push(wholeBlock(piece.block, piece.text));
    chars += piece.text.length;
  }
  return { blocks, chars };
}

function writeJson({ block, path }: Piece, writer: DataWriter): Excerpt {
  return block.json === undefined ? writer.write(block, path) : writer.write(block.json, `${path}.json`);
}

function wholeBlock(block: Block, text: string): Block {
  if (mediaKind(block)) return block;
  // Bedrock takes only an object as `json`, and the SDK writes dates, maps and URLs in it wrongly.
  if ((block.json || block.searchResult) && text.startsWith("{") && !HALF_CHARACTER.test(text)) {
    const copy = JSON.parse(block.json ? `{"json":${text}}` : text) as Block;
    if (!isTooDeep(copy.json ?? copy)) return copy;
  }
  return { text: text.toWellFormed() };
}

function totalLength(pieces: Piece[]): number | undefined {
  let total = 0;
  for (const { text } of pieces) {
    const length = text === undefined ? undefined : endsOf(text).length;
    if (length === undefined) return undefined;
    total += length;
  }
  return total;
}
