// The one table of what Bedrock's refusals mean. The first row whose wording matches is the refusal's row.
import { CONTENT_REFUSALS } from "./content.js";
import { FEATURE_REFUSALS } from "./features.js";
import type { Row } from "./remedies.js";
import { ACCESS_REFUSALS, REPLY_REFUSALS, SETTING_REFUSALS, SIZE_REFUSALS } from "./settings.js";

export interface Refusal extends Row {
  /**
   * Nothing that the library may give up cures `settings`, and seldom `access`. A `feature` is the library's to do without,
   * `content` is some block of the messages, `length` is all of them, and a `reply` is worth asking for again.
   */
  blames: "access" | "settings" | "feature" | "content" | "length" | "reply";
}

const blaming = (blames: Refusal["blames"], rows: Row[]) => rows.map((row): Refusal => ({ ...row, blames }));

export const REFUSALS = [
  ...blaming("access", ACCESS_REFUSALS),
  ...blaming("settings", SETTING_REFUSALS),
  ...blaming("length", SIZE_REFUSALS),
  ...blaming("reply", REPLY_REFUSALS),
  ...blaming("feature", FEATURE_REFUSALS),
  ...blaming("content", CONTENT_REFUSALS),
];

/** The same words can mean one thing with a 403 and another with a 400. */
export function refusalFor(words: string, { isDenied }: { isDenied: boolean }): Refusal | undefined {
  // A tool's input may have a key with a setting's name.
  const namesBlock = /messages[./]\d+[./]content[./]\d/.test(words);
  return REFUSALS.find(
    ({ blames, wording }) =>
      (blames === "access") === isDenied && !(namesBlock && blames === "settings") && wording.test(words),
  );
}
