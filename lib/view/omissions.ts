/** An omission that was a guess ends at the first question after this long. */
export const GUESS_MS = 3_600_000;

/** What is left of a block. */
export const FORMS = [
  // Text, which for a file is a note, and for reasoning nothing.
  "plain",
  // Notes in place of a file, a long result or a long input, and no reasoning.
  "brief",
  // The start and the end of a result, in `maxChars`. A preview also says how to read the rest.
  "cut",
  "preview",
  "no reasoning",
  // Reasoning that only a model which does not bind it to what came before is still sent.
  "stale",
  // Only a line in the note of the calls that ran, which has `maxChars`.
  "nothing",
  // It is about no block: the request goes without what `traits` turn off.
  "features",
] as const;

/** Says that a model sees less of some blocks. It is stored. */
export interface Omission {
  /** The id of a block or, with `to`, the ids from this one up to and not including that. */
  from: number;
  to?: number;
  /** Only the file that has this place in a result. */
  inner?: number | undefined;
  form: (typeof FORMS)[number];
  maxChars?: number;
  /** The users' own words stay. */
  keepsWords?: boolean;
  /** What a model has written in the place of the blocks that go. */
  summary?: string;
  traits?: Record<string, boolean | string | number>;
  why: "refused" | "unknown" | "tooLong" | "tooMany" | "stale" | "filtered" | "paged" | "compacted";
  /** The id that the next block had when it began. Replies before that were written to another view. */
  since: number;
  /** Without it, it holds for every model. */
  modelId?: string;
  /** For a guess, in epoch milliseconds. */
  until?: number | undefined;
}

/** The what and the how of an omission. */
export type Less = Omit<Omission, "why" | "since" | "modelId">;

/** The list less those that end. That changes the view too, so the reasoning written until then goes stale. */
export function ending(
  omissions: readonly Omission[],
  ends: (omission: Omission) => boolean,
  nextId: number,
): readonly Omission[] {
  const ended = omissions.filter((omission) => omission.form !== "stale" && ends(omission));
  if (ended.length === 0) return omissions;
  const kept = omissions.filter((omission) => !ended.includes(omission));
  if (ended.every(({ form }) => form === "features")) return kept;
  const stale: Omission = { from: 0, form: "stale", why: "stale", since: nextId };
  return [...kept.filter(({ form }) => form !== "stale"), stale];
}
