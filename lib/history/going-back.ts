import { cutText } from "../support/cut-text.js";
import { toJsonText } from "../support/json/json-text.js";
import { callListOf, describeCalls } from "./call-list.js";
import { OPENINGS } from "./own-texts.js";
import { blocksOfPart, filteredExchanges, hasCalls, isQuestion, type Draft, type Part } from "./parts.js";

const MAX_INPUT_CHARS = 500;
const MAX_NOTE_CHARS = 20_000;

/** What a regenerate keeps after the question that these parts begin with: the calls that were answered for it, but no answer. */
export function stepsFor(parts: readonly Part[]): Part[] {
  const next = parts.findIndex((part, at) => at > 0 && isQuestion(part));
  const own = parts.slice(1, next < 0 ? parts.length : next);
  return own.filter(
    (part, at) =>
      part.kind === "results" ||
      part.kind === "system" ||
      (hasCalls(part) && own[at + 1]?.kind === "results"),
  );
}

/** A note of the calls that ran in the parts that go, if any did. */
export function noteOfGone(gone: Part[]): Draft | undefined {
  const filtered = filteredExchanges(gone);
  const calls = callListOf(gone.flatMap(blocksOfPart), MAX_NOTE_CHARS, (input, id) =>
    filtered.some(({ from, to }) => from <= id && id < to)
      ? undefined
      : cutText(toJsonText(input), MAX_INPUT_CHARS).replaceAll("\n", " "),
  );
  const list = describeCalls(calls);
  return list ? { kind: "note", content: [{ text: `${OPENINGS.goneCalls}${list}]` }], calls } : undefined;
}
