// What the model is told of calls that it is no longer shown. Without this it might pay a refund a second time.
import { parseJson } from "../support/values.js";
import { editIn } from "./own-texts.js";
import { callsOf, factsOf, type CallList, type HistoryBlock, type RanCall } from "./parts.js";

const LISTED = /^- (\S+) (?:(.*) )?\(outcome: (\w+)\)\]?$/;
const COUNTED = /([\w-]{1,64}) ×(\d+)/g;

/**
 * The calls that ran in these blocks, and those that their notes tell of, in at most `maxChars`.
 * `shorten` gives what is shown of a call's input, if anything.
 */
export function callListOf(
  blocks: readonly HistoryBlock[],
  maxChars: number,
  shorten: (input: unknown, id: number) => string | undefined,
): CallList {
  const results = new Map(blocks.map((item) => [item.block.toolResult?.toolUseId, item]));
  const counted = new Map<string, number>();
  const count = (name: string, more = 1) => counted.set(name, (counted.get(name) ?? 0) + more);

  const all = blocks.flatMap(({ id, part, block }): RanCall[] => {
    if (part.kind === "note" && block === part.content[0]) {
      for (const [name, more] of part.calls.counted) count(name, more);
      return part.calls.listed;
    }
    const [call] = callsOf(part, [block]);
    const answered = call && results.get(call.toolUseId);
    if (!answered) return [];
    const { status = "success", content } = answered.block.toolResult ?? {};
    const { outcome = status, isGated, editedInput } = factsOf(answered.part, call.toolUseId);
    // The note of an edit has passed the hooks, and the edit itself has not.
    const input = editedInput ? parseJson(editIn(content) ?? "") : call.input;
    const isWeighty = Boolean(isGated) || outcome === "unknown";
    const shown = input === undefined ? undefined : shorten(input, id);
    return outcome === "not_run" ? [] : [{ name: call.name ?? "", input: shown, outcome, isWeighty }];
  });

  let excess = all.reduce((chars, call) => chars + lineOf(call).length, -maxChars);
  const unlisted = new Set<RanCall>();
  for (const call of all.toSorted((a, b) => Number(a.isWeighty) - Number(b.isWeighty))) {
    if (excess <= 0) break;
    excess -= lineOf(call).length;
    unlisted.add(call);
    count(call.name);
  }
  return { listed: all.filter((call) => !unlisted.has(call)), counted };
}

/** A sentence that ends in the list, or nothing if no call ran. */
export function describeCalls({ listed, counted }: CallList): string {
  const counts = [...counted].sort().map(([name, count]) => `${name} ×${count}`);
  const lines = [
    ...(counts.length > 0 ? [`- Only counted: ${counts.join(", ")}`] : []),
    ...listed.map(lineOf),
  ];
  if (lines.length === 0) return "";
  return ` These tool calls ran in it, and their effects stand, so do not repeat them:\n${lines.join("\n")}`;
}

/** Undoes `describeCalls`, for a note that comes back in a plain history. */
export function readCallList(text: string): CallList {
  const lines = text.split("\n");
  const counts = lines.find((line) => line.startsWith("- Only counted: "))?.matchAll(COUNTED) ?? [];
  return {
    listed: lines.flatMap((line) => {
      const [, name, input, outcome = ""] = LISTED.exec(line) ?? [];
      return name ? { name, input, outcome, isWeighty: outcome === "unknown" } : [];
    }),
    counted: new Map([...counts].map(([, name = "", count]) => [name, Number(count)])),
  };
}

function lineOf({ name, input, outcome }: RanCall): string {
  return `- ${name} ${input ? `${input} ` : ""}(outcome: ${outcome})`;
}
