import { indexOfId, isWords, tokensOfView, type View } from "../../view/blocks.js";
import { newestStepsIn, tokensOfQuestions, type Budget } from "../../view/shrink.js";

const MAX_KEPT_TOKENS = 20_000;
const MAX_SUMMARY_TOKENS = 2500;

/** In the model's tokens, but for `fixed`, which is the estimate for the tools and `system`. */
interface Room {
  atTokens: number;
  keepTokens: number | undefined;
  fixed: number;
  /** How many of the model's tokens an estimated one is: in this request, and by the table. */
  scale: number;
  usualScale: number;
}

/** In estimated tokens of the messages. */
export interface CompactionBudget extends Budget {
  keptFrom: number;
  summaryTokens: number;
}

/** There is none if so little could go that the next step would have to compact again. */
export function budgetFor(
  blocks: View,
  { atTokens, keepTokens, fixed, scale, usualScale }: Room,
): CompactionBudget | undefined {
  const at = atTokens / scale;
  // Bedrock's count may hold what no estimate sees. That is no reason to cut the newest results or the users' words.
  const ownAt = Math.max(at, atTokens / (2 * usualScale));
  const questions = tokensOfQuestions(blocks);
  const target = Math.max(at / 2 - fixed, questions + at / 8);
  const limit = Math.max(ownAt - fixed, questions + ownAt / 4);

  const words = Math.max(ownAt / 4 - questions, ownAt / 16);
  const earlierWords = tokensOfView(blocks.filter(isWords)) - questions;
  const summaryTokens = Math.min(MAX_SUMMARY_TOKENS, (target - questions) / 8);
  const left = target - questions - Math.min(earlierWords, words) - 2 * summaryTokens;
  const keptFrom = newestStepsIn(
    blocks,
    Math.min((keepTokens ?? Math.min(atTokens / 4, MAX_KEPT_TOKENS)) / scale, left),
  );

  const split = indexOfId(blocks, keptFrom);
  const olderSteps = blocks.slice(0, split).filter((item) => !isWords(item) && item.part.kind !== "note");
  const newestSteps = blocks.slice(split).filter((item) => !isWords(item));
  const gain =
    tokensOfView(olderSteps) +
    Math.max(earlierWords - words, 0) +
    Math.max(tokensOfView(newestSteps) - at / 4, 0);
  const staysFull = fixed + tokensOfView(blocks) - gain > (7 / 8) * at;
  if (staysFull && gain < at / 4) return undefined;
  return { target, limit, isSoft: true, words, keptFrom, summaryTokens, noteTokens: ownAt / 16 };
}
