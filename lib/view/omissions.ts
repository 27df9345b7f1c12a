/**
 * Why a block is sent in a plainer form, from which that form follows: a file becomes a note, reasoning is left out,
 * and anything else becomes text. A number is the most characters that a result may keep.
 */
export type Treatment = "refused" | "plain" | "tooLong" | "tooMany" | "stale" | number;

/** By a key that finds the block again in later requests. */
export type Treatments = Record<string, Treatment>;

/** What one conversation gave up so that one model would accept it. It is stored. */
export interface Cure {
  modelId: string;
  /** Its traits were given up on no wording, so each run that goes without them says so. */
  isBlind: boolean;
  /** In epoch milliseconds. */
  at: number;
  traits: Record<string, boolean | string | number>;
  blocks: Treatments;
}
