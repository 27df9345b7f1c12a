import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import type { History } from "../history/history.js";
import { resultsOf } from "../history/open-turn.js";
import { blocksOfParts, filteredExchanges, toMessage, type Part } from "../history/parts.js";
import { appendMessage, removedIn } from "../support/converse/blocks.js";
import type { Warn, Warning } from "../support/converse/warnings.js";
import { indexOfId, messageOf, turnsOf, type View, type ViewBlock } from "./blocks.js";
import type { Omission } from "./omissions.js";
import { view, withStaleBefore } from "./view.js";

export function isCompaction({ why }: Omission): boolean {
  return why === "compacted";
}

/** The start of a short form, which a snapshot keeps in place of the parts and the omissions that it came from. */
export interface Base {
  blocks: View;
  /** The id from which the history's parts are shown whole. */
  wholeFrom: number;
  /** The newest `since` of those omissions. Going back to before it would end one of them. */
  since: number;
  /** Reasoning before this id is stale, in the whole parts too. */
  staleBefore: number;
  warnings: Warning[];
}

/** What a short form is made from. */
export interface Shortened {
  history: History;
  omissions: readonly Omission[];
  base: Base | undefined;
}

/**
 * A history less what no model is shown: what was compacted, and each exchange that a content filter stopped, since it
 * would stop every later request too. It is kept from step to step, so that a step pays only for what is shown.
 */
export class ShortForm {
  #blocks: View = [];
  #read: { count: number; last: Part | undefined } | undefined;
  #applied: Omission[] = [];
  /** Whether the last `update` left nothing out. */
  isWhole = true;

  update(source: Shortened, warn?: Warn, wanted = shortening(source)): View {
    const { history, base } = source;
    const { parts } = history;
    const isApplied = ({ since, from, why }: Omission, index: number) =>
      since === wanted[index]?.since && from === wanted[index].from && why === wanted[index].why;
    if (!this.#read || parts[this.#read.count - 1] !== this.#read.last || !this.#applied.every(isApplied)) {
      this.#blocks = base?.blocks ?? [];
      this.#applied = [];
      this.#read = undefined;
      for (const warning of base?.warnings ?? []) warn?.(warning);
    }

    const added = blocksOfParts(parts.slice(this.#read?.count));
    const whole = base
      ? withStaleBefore(base.staleBefore, added.slice(indexOfId(added, base.wholeFrom)))
      : added;
    const all = [...this.#blocks, ...whole];
    let shown: View = [];
    let taken = 0;
    // Each compaction was made from what the one before had left, and from nothing that came after it.
    for (const batch of batchesOf(wanted.slice(this.#applied.length))) {
      const end = indexOfId(all, batch[0]!.since);
      shown = view([...shown, ...all.slice(taken, end)], batch, warn);
      taken = end;
    }
    this.#blocks = taken === 0 ? all : [...shown, ...all.slice(taken)];
    this.#read = { count: parts.length, last: parts.at(-1) };
    this.#applied = wanted;
    this.isWhole = !base && wanted.length === 0;
    return this.#blocks;
  }
}

/** The omissions that hold for every model and are not in the base, in the order in which they began. */
export function shortening({ history, omissions, base }: Shortened): Omission[] {
  const filtered = filteredExchanges(history.parts).flatMap((ids): Omission | [] =>
    ids.to === Infinity || ids.to <= (base?.since ?? -1)
      ? []
      : { ...ids, form: "nothing", why: "filtered", since: ids.to },
  );
  return [...filtered, ...omissions.filter(isCompaction)].sort((a, b) => a.since - b.since);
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
export function shortMessages(source: Shortened, { bindsReasoning }: { bindsReasoning: boolean }): Message[] {
  const { history } = source;
  const { parts, openTurn } = history;
  // A request has these as text once their place is gone. Here they are put back as they were.
  const toolChanges = new Set(
    history.blocks.filter(({ block }) => block.toolRemoval ?? block.toolAddition).map(({ id }) => id),
  );
  const isOutdated = ({ id, isStale, isRewritten }: ViewBlock) =>
    (isStale && bindsReasoning) || (isRewritten && toolChanges.has(id));
  const blocks = new ShortForm().update(source).filter((item) => !isOutdated(item));
  const messages = turnsOf(blocks).map(messageOf);
  if (openTurn) appendMessage(messages, toMessage(resultsOf(openTurn)));

  const shown = removedIn(messages.filter(({ role }) => role === "system"));
  const content = [...removedIn(parts.filter(({ kind }) => kind === "system"))]
    .filter((name) => !shown.has(name))
    .map((name): ContentBlock => ({ toolRemoval: { tool: { name } } }));
  // A system message may stand only after a user's turn.
  return content.length > 0 ? messages.toSpliced(1, 0, { role: "system", content }) : messages;
}

/** All that a run has loaded, less the results of an open turn. */
export function loadedMessages(source: Shortened): Message[] {
  return source.base
    ? turnsOf(new ShortForm().update(source, undefined, [])).map(messageOf)
    : source.history.wholeMessages;
}
