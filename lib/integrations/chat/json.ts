import { toJsonText } from "../../support/json/json-text.js";

/** What a browser is shown is plain data by now, so each frame is spared the checks of `toJsonText`. */
export function jsonOf(shown: unknown): string {
  try {
    return JSON.stringify(shown);
  } catch {
    // It is nested too deep, or an imported history has a bigint.
    return toJsonText(shown);
  }
}
