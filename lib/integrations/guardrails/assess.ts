import type { GuardrailContentSource } from "@aws-sdk/client-bedrock-runtime";
import { isBlank } from "../../support/converse/blocks.js";
import { isOnlyMasked } from "../../support/converse/stop-reasons.js";
import { Scope } from "../../support/abort.js";
import { applyGuardrail, type Guardrail } from "./apply.js";
import { masksIn, movedBy, type Mask } from "./masks.js";
import { readingsOf } from "./readings.js";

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
