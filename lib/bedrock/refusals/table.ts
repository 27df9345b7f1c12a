// The one table of what Bedrock's refusals mean. The first row whose wording matches is the refusal's row.
import { CONTENT_REFUSALS } from "./content.js";
import { FEATURE_REFUSALS } from "./features.js";
import type { Refusal } from "./row.js";
import { ACCESS_REFUSALS, SETTING_REFUSALS, SIZE_REFUSALS } from "./settings.js";

export const REFUSALS: Refusal[] = [
  ...ACCESS_REFUSALS,
  ...SETTING_REFUSALS,
  ...SIZE_REFUSALS,
  ...FEATURE_REFUSALS,
  ...CONTENT_REFUSALS,
];

/** The same words can mean one thing with a 403 and another with a 400. */
export function refusalFor(words: string, { isDenied }: { isDenied: boolean }): Refusal | undefined {
  // A tool's input may have a key with a setting's name.
  const namesBlock = /messages[./]\d+[./]content[./]\d/.test(words);
  return REFUSALS.find(
    ({ code, blames, wording }) =>
      (code === "access_denied") === isDenied &&
      !(namesBlock && blames === "settings") &&
      wording.test(words),
  );
}
