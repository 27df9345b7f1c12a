import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import type { History } from "../history/history.js";
import { resultsOf } from "../history/open-turn.js";
import { blocksOfParts, filteredExchanges, toMessage, type Part } from "../history/parts.js";
import { appendMessage, removedIn } from "../support/converse/blocks.js";
import type { Warn } from "../support/converse/warnings.js";
import { messageOf, turnsOf, type View, type ViewBlock } from "./blocks.js";
import type { Omission } from "./omissions.js";
import { view } from "./view.js";

export function isCompaction({ why }: Omission): boolean {
  return why === "compacted";
}

/**
 * A history less what no model is shown: what was compacted, and each exchange that a content filter stopped, since it
 * would stop every later request too. It is kept from step to step, so that a step pays only for what is shown.
 */
export class ShortForm {
  #blocks: View = [];
  #read: { count: number; last: Part | undefined } = { count: 0, last: undefined };
  #applied: Omission[] = [];

  /** Whether the last `update` left nothing out. */
  get isWhole(): boolean {
    return this.#applied.length === 0;
  }

  update(parts: readonly Part[], omissions: readonly Omission[], warn?: Warn): View {
    const filtered = filteredExchanges(parts).flatMap((ids): Omission | [] =>
      ids.to === Infinity ? [] : { ...ids, form: "nothing", why: "filtered", since: ids.to },
    );
    const wanted = [...filtered, ...omissions.filter(isCompaction)].sort((a, b) => a.since - b.since);
    const isApplied = ({ since, from, why }: Omission, index: number) =>
      since === wanted[index]?.since && from === wanted[index].from && why === wanted[index].why;
    if (parts[this.#read.count - 1] !== this.#read.last || !this.#applied.every(isApplied)) {
      this.#blocks = this.#applied = [];
      this.#read.count = 0;
    }

    this.#blocks = [...this.#blocks, ...blocksOfParts(parts.slice(this.#read.count))];
    // Each compaction was made from what the one before had left.
    for (const batch of batchesOf(wanted.slice(this.#applied.length)))
      this.#blocks = view(this.#blocks, batch, warn);
    this.#read = { count: parts.length, last: parts.at(-1) };
    this.#applied = wanted;
    return this.#blocks;
  }
}

function batchesOf(omissions: Omission[]): Omission[][] {
  const batches: Omission[][] = [];
  for (const omission of omissions) {
    const batch = batches.at(-1);
    if (batch?.[0]?.since === omission.since) batch.push(omission);
    else batches.push([omission]);
  }
  return batches;
}

/** The short form as plain messages, which a later run can go on from with nothing else. */
export function shortMessages(
  history: History,
  omissions: readonly Omission[],
  { bindsReasoning }: { bindsReasoning: boolean },
): Message[] {
  const { parts, openTurn } = history;
  // A request has these as text once their place is gone. Here they are put back as they were.
  const toolChanges = new Set(
    history.blocks.filter(({ block }) => block.toolRemoval ?? block.toolAddition).map(({ id }) => id),
  );
  const isOutdated = ({ id, isStale, isRewritten }: ViewBlock) =>
    (isStale && bindsReasoning) || (isRewritten && toolChanges.has(id));
  const blocks = new ShortForm().update(parts, omissions).filter((item) => !isOutdated(item));
  const messages = turnsOf(blocks).map(messageOf);
  if (openTurn) appendMessage(messages, toMessage(resultsOf(openTurn)));

  const shown = removedIn(messages.filter(({ role }) => role === "system"));
  const content = [...removedIn(parts.filter(({ kind }) => kind === "system"))]
    .filter((name) => !shown.has(name))
    .map((name): ContentBlock => ({ toolRemoval: { tool: { name } } }));
  // A system message may stand only after a user's turn.
  return content.length > 0 ? messages.toSpliced(1, 0, { role: "system", content }) : messages;
}
