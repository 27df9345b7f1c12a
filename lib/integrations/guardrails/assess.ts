import type { GuardrailContentSource } from "@aws-sdk/client-bedrock-runtime";
import { isBlank } from "../../support/converse/blocks.js";
import { isOnlyMasked } from "../../support/converse/stop-reasons.js";
import { Scope } from "../../support/abort.js";
import { applyGuardrail, type Guardrail } from "./apply.js";
import { masksIn, movedBy, type Mask } from "./masks.js";

/** A request may hold as little as 25,000 characters. One that is too long can come back as a 429, which no retry cures. */
const PIECE_CHARS = 24_000;
/** Neighbouring pieces share at least this much, so any match up to this long is whole in one of them. */
const OVERLAP_CHARS = 2000;
/** How far a cut moves to fall between two words, since half a word may be another one. */
const SLACK_CHARS = 200;
const CONCURRENCY = 4;

/** The masks may overlap. */
type Assessment = Mask[] | "blocked";

/**
 * What the guardrail makes of texts of any length, joined by line breaks.
 * It rejects if any part could not be checked.
 */
export async function assess(
  texts: string[],
  sources: readonly GuardrailContentSource[],
  guardrail: Guardrail,
): Promise<Assessment> {
  const readings = texts.map(readingsOf);
  const wholes = new Set([0, -1].map((which) => readings.map((ways) => ways.at(which)).join("\n")));
  const all = [...wholes].flatMap(piecesOf).filter(({ text }) => !isBlank(text));
  // Most pieces are the same in both readings.
  const pieces = [...new Map(all.map((piece) => [`${piece.offset} ${piece.text}`, piece])).values()];
  const masks: Mask[] = [];
  for (const source of sources) {
    for (let first = 0; first < pieces.length; first += CONCURRENCY) {
      for (const found of await assessTogether(pieces.slice(first, first + CONCURRENCY), source, guardrail)) {
        if (found === "blocked") return found;
        masks.push(...found);
      }
    }
  }
  return masks;
}

async function assessTogether(
  pieces: Piece[],
  source: GuardrailContentSource,
  guardrail: Guardrail,
): Promise<Assessment[]> {
  const scope = new Scope(guardrail.signal);
  try {
    return await Promise.all(
      pieces.map((piece) => assessPiece(piece, source, { ...guardrail, signal: scope.signal })),
    );
  } catch (error) {
    // The other pieces would go on retrying, for a check that has failed.
    scope.abort(error);
    throw error;
  } finally {
    scope.release();
  }
}

interface Piece {
  offset: number;
  text: string;
}

async function assessPiece(
  { offset, text }: Piece,
  source: GuardrailContentSource,
  guardrail: Guardrail,
): Promise<Assessment> {
  const { action, outputs = [], assessments = [] } = await applyGuardrail(text, source, guardrail);
  if (action === "NONE") return [];

  const patterns = assessments.flatMap((found) => found.sensitiveInformationPolicy?.regexes ?? []);
  const names = patterns.flatMap(({ name }) => name ?? []);
  // Masking and blocking share one action. Whatever is not clearly a mask is a block.
  const masks = isOnlyMasked(assessments)
    ? masksIn(text, outputs.map((output) => output.text).join(""), names)
    : undefined;
  return masks ? movedBy(offset, masks) : "blocked";
}

function piecesOf(text: string): Piece[] {
  const pieces: Piece[] = [];
  for (let offset = 0; ;) {
    const end = offset + PIECE_CHARS >= text.length ? text.length : cutBefore(text, offset + PIECE_CHARS);
    pieces.push({ offset, text: text.slice(offset, end).toWellFormed() });
    if (end === text.length) return pieces;
    offset = cutBefore(text, end - OVERLAP_CHARS);
  }
}

function cutBefore(text: string, index: number): number {
  const space = text.slice(index - SLACK_CHARS, index).search(/\s\S*$/);
  return space < 0 ? index : index - SLACK_CHARS + space;
}

const SPACES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"' };

/**
 * The ways to read a text that may be JSON, where `\n` would join the word after it and hide a match. Each has the
 * text's length, so that masks keep their places. There are two only if it is unclear what is an escape, as for JSON
 * inside a JSON string, or a Windows path.
 */
function readingsOf(text: string): string[] {
  const asWritten = /^["[{]/.test(text) ? text.replace(/\\(?:u00[01].|.)/g, spaced) : text;
  const atAnyDepth = text.replace(/\\{1,1024}(?:u00[01].|[^\\\n\r])?/g, spaced);
  return [...new Set([asWritten, atAnyDepth])];
}

function spaced(escape: string): string {
  const code = escape.replaceAll("\\", "");
  return /^([nrtfb"]|u00..)$/.test(code) ? (SPACES[code] ?? "").padStart(escape.length) : escape;
}
