import { editIn, OPENINGS } from "./plain.js";
import { toJsonText } from "../support/json/json-text.js";
import { cutText } from "../support/cut-text.js";
import { callsOf, hasCalls, isQuestion, type RecordedPart } from "./parts.js";

const MAX_INPUT_CHARS = 500;

/** The history before the question at `index`, and a note of the calls that ran since. */
export function replaced(parts: RecordedPart[], index: number): RecordedPart[] {
  return [...parts.slice(0, index), ...noteOf(parts.slice(index))];
}

/** The history up to the question at `index`, with the calls that were answered for it but with no answer. */
export function regenerated(parts: RecordedPart[], index: number): RecordedPart[] {
  const next = parts.findIndex((part, at) => at > index && isQuestion(part));
  const end = next < 0 ? parts.length : next;
  const own = parts.slice(index + 1, end);
  const isKept = (part: RecordedPart, at: number) =>
    part.kind === "results" || part.kind === "system" || (hasCalls(part) && own[at + 1]?.kind === "results");
  const gone = [...own.filter((part, at) => !isKept(part, at)), ...parts.slice(end)];
  return [...parts.slice(0, index + 1), ...own.filter(isKept), ...noteOf(gone)];
}

/** Without this the model would not know of a refund in the part that goes, and might pay it again. */
function noteOf(gone: RecordedPart[]): RecordedPart[] {
  const calls = gone.flatMap((part, at) =>
    part.kind === "note" ? (part.calls ?? []) : callsThatRan(part, gone[at + 1]),
  );
  if (calls.length === 0) return [];
  const text = `${OPENINGS.goneCalls} These tool calls ran in it, and their effects stand, so do not repeat them:\n${calls.join("\n")}]`;
  return [{ kind: "note", content: [{ text }], calls }];
}

function callsThatRan(reply: RecordedPart, results: RecordedPart | undefined): string[] {
  if (results?.kind !== "results") return [];
  const byId = new Map(results.content.map(({ toolResult }) => [toolResult?.toolUseId, toolResult]));
  return callsOf(reply).flatMap(({ toolUseId = "", name, input }) => {
    const result = byId.get(toolUseId);
    const outcome = results.outcomes?.get(toolUseId) ?? result?.status ?? "success";
    const ranOn = editIn(result?.content ?? []) ?? toJsonText(input);
    return outcome === "not_run" ? [] : `- ${name} ${cutText(ranOn, MAX_INPUT_CHARS)} (outcome: ${outcome})`;
  });
}
