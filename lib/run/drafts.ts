import { notify } from "../support/values.js";
import type { Run } from "./run.js";

const DRAFT_MS = 1000;

/** Only what is new is saved, so a long reply costs no more than twice its length. */
export function keepDrafts(run: Run): NodeJS.Timeout | undefined {
  const { journal, options } = run;
  if (!options.saveDrafts || !journal.isStored) return undefined;
  function saveDraft(): void {
    const [text, saved] = [run.scannedText, run.history.question?.draft ?? ""];
    if (!text || text === saved || !options.saveDrafts?.()) return;
    const from = text.startsWith(saved) ? saved.length : 0;
    journal.record({ type: "draft", from, text: text.slice(from) });
    journal.saveSoon();
  }
  return setInterval(() => notify(saveDraft), DRAFT_MS).unref();
}
