import { callListOf, describeCalls, describeSummary } from "../history/call-list.js";
import { blocksOfParts, OPENINGS } from "../history/parts.js";
import type { Warn } from "../support/converse/warnings.js";
import { cutText } from "../support/cut-text.js";
import { toJsonText } from "../support/json/json-text.js";
import { indexOfId, type View, type ViewBlock } from "./blocks.js";
import { inForm, SIMPLIFIED } from "./forms.js";
import type { Omission } from "./omissions.js";
import { briefInput } from "./placeholders.js";

const MAX_INPUT_CHARS = 200;

/** Blocks that have left the view together, by their indexes. One note stands where the last of them stood. */
interface Gap {
  indexes: number[];
  omission: Omission;
}

/** The view of the block with this id has been different `since` another. */
interface Change {
  id: number;
  since: number;
}

/** What a model is shown of the blocks under these omissions. It is pure, and `warn` hears of all that is missing. */
export function view(blocks: View, omissions: readonly Omission[], warn: Warn = () => {}): View {
  if (omissions.length === 0) return blocks;
  const shown: (ViewBlock | undefined)[] = [...blocks];
  const gaps = new Map<unknown, Gap>();
  const changes: Change[] = [];

  for (const omission of omissions) {
    const { from, to, form, why, since } = omission;
    if (form === "features" && why === "unknown") warn(SIMPLIFIED);
    if (form === "stale") changes.push({ id: -Infinity, since });
    if (form === "features" || form === "stale") continue;

    const start = indexOfId(blocks, from);
    const end = to === undefined ? start + Number(blocks[start]?.id === from) : indexOfId(blocks, to);
    const changed: number[] = [];
    for (let index = start; index < end; index++) {
      const item = shown[index];
      shown[index] = item && inForm(item, omission, warn);
      if (shown[index] !== item) changed.push(index);
    }
    if (changed[0] === undefined) continue;
    changes.push({ id: blocks[changed[0]]!.id, since });
    if (form !== "nothing") continue;
    // Each filtered exchange has a note of its own.
    const key = why === "filtered" ? omission : why;
    const { indexes = [], omission: earlier } = gaps.get(key) ?? {};
    for (const index of changed) if (!shown[index]) indexes.push(index);
    gaps.set(key, { omission: { ...earlier, ...omission }, indexes });
  }

  for (const { indexes, omission } of gaps.values()) {
    const last = indexes.sort((a, b) => a - b).at(-1);
    if (last !== undefined)
      shown[last] = noteOn(
        indexes.map((index) => blocks[index]!),
        omission,
      );
  }
  const left = shown.filter((item) => item !== undefined);
  return withStaleBefore(lastChangeUnderReasoning(left, changes), left);
}

export function withStaleBefore(id: number, blocks: View): View {
  if (id === 0) return blocks;
  return blocks.map((item) =>
    item.block.reasoningContent && item.id < id ? { ...item, isStale: true } : item,
  );
}

/** When the newest change began that has reasoning between it and its beginning, or 0 if none has. */
function lastChangeUnderReasoning(shown: View, changes: Change[]): number {
  const reasoning = shown.filter(({ block }) => block.reasoningContent);
  const hasReasoning = ({ id, since }: Change) => indexOfId(reasoning, id) < indexOfId(reasoning, since);
  return changes.filter(hasReasoning).reduce((newest, { since }) => Math.max(newest, since), 0);
}

function noteOn(gone: View, { why, maxChars = Infinity, summary: given }: Omission): ViewBlock | undefined {
  // An input may be what the filter stopped.
  const calls = callListOf(gone, maxChars, (input) =>
    why === "filtered"
      ? undefined
      : cutText(toJsonText(briefInput(input)), MAX_INPUT_CHARS).replaceAll("\n", " "),
  );
  const list = describeCalls(calls);
  if (why === "filtered" && !list) return undefined;
  // A summary stays until a later one takes its place.
  const summary = given ?? gone.flatMap(({ part }) => (part.kind === "note" && part.summary) || []).at(-1);
  const text =
    why === "filtered"
      ? `${OPENINGS.leftOutExchange}${list}]`
      : `${OPENINGS.leftOut} The user's messages above were worked on there.${describeSummary(summary)}${list}]`;
  return blocksOfParts([{ kind: "note", id: gone.at(-1)!.id, content: [{ text }], calls, summary }])[0];
}
