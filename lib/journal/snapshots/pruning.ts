// Which of a conversation's parts a later run can do without.
import type { History } from "../../history/history.js";
import {
  filteredExchanges,
  isArrival,
  isQuestion,
  isReply,
  type Part,
  type Question,
} from "../../history/parts.js";
import type { PastId } from "../../history/past.js";
import { clientCalls } from "../../support/converse/blocks.js";
import { outerIdOf } from "../../support/converse/decisions.js";
import type { Warning } from "../../support/converse/warnings.js";
import { indexOfId } from "../../view/blocks.js";
import type { Omission } from "../../view/omissions.js";
import { isCompaction, ShortForm, shortening, type Base, type Shortened } from "../../view/short-form.js";

export interface Pruned {
  base: Base | undefined;
  omissions: readonly Omission[];
  parts: Part[];
  /** Of the parts that the base has newly taken in. */
  ids: PastId[];
}

/** A conversation with a base in place of all that its compactions have changed for good. */
export function pruned(conversation: Shortened): Pruned {
  const { history, omissions } = conversation;
  const lasting = lastingOmissions(conversation);
  if (!lasting.some(isCompaction)) return unpruned(conversation);

  const base = baseUnder(lasting, conversation);
  const split = history.parts.findIndex(({ id }) => id >= base.wholeFrom);
  const [older, whole] = [history.parts.slice(0, split), history.parts.slice(split)];
  const question = whole[0]?.kind === "question" ? undefined : older.findLast(isQuestion);
  // What may run is read from the history, so a system message that removes a tool must stay in it.
  const kept = older.flatMap((part) =>
    part === question ? withGap(question, older) : part.kind === "system" ? part : [],
  );
  return {
    base,
    omissions: omissions.filter((omission) => !lasting.includes(omission)),
    parts: [...kept, ...whole],
    ids: older.filter(({ id }) => id >= (conversation.base?.wholeFrom ?? 0)).flatMap(idsIn),
  };
}

export function unpruned({ base, omissions, history }: Shortened): Pruned {
  return { base, omissions, parts: history.parts, ids: [] };
}

/** A guess runs out, and a compaction that no reply has followed ends if its question is withdrawn. */
function lastingOmissions(conversation: Shortened): Omission[] {
  const all = shortening(conversation);
  const { parts } = conversation.history;
  const lastReply = parts.findLast(isReply)?.id ?? -1;
  const end = Math.min(
    all.find(({ since, until }) => until !== undefined || since > lastReply)?.since ?? Infinity,
    // Where such an exchange begins is read from the parts before it.
    filteredExchanges(parts).find(({ to }) => to > lastReply)?.from ?? Infinity,
  );
  return all.filter(({ since }) => since < end);
}

function baseUnder(omissions: Omission[], conversation: Shortened): Base {
  const warnings = new Map<string, Warning>();
  const warn = (warning: Warning) => void warnings.set(warning.code + warning.message, warning);
  const blocks = new ShortForm().update(conversation, warn, omissions);
  const shown = new Map(blocks.map(({ id, block }) => [id, block]));
  const isWhole = ({ id, content }: Part) =>
    id >= (conversation.base?.wholeFrom ?? 0) && content.every((block, at) => shown.get(id + at) === block);
  const wholeFrom = firstOfLastRun(conversation.history, isWhole);
  return {
    blocks: blocks.slice(0, indexOfId(blocks, wholeFrom)),
    wholeFrom,
    since: omissions.at(-1)!.since,
    staleBefore: (blocks.findLast(({ isStale }) => isStale)?.id ?? -1) + 1,
    warnings: [...warnings.values()],
  };
}

/** The id of the first step or question from which every part is whole. */
function firstOfLastRun({ parts }: History, isWhole: (part: Part) => boolean): number {
  const later = parts.slice(parts.findLastIndex((part) => !isWhole(part)) + 1);
  return later.find((part) => isReply(part) || isQuestion(part))!.id;
}

function withGap(question: Question, older: Part[]): Question {
  const skipped = older.slice(older.indexOf(question) + 1);
  if (skipped.length === 0) return question;
  const replies = skipped.filter(({ kind }) => kind === "reply");
  const { gap = { replies: 0, tools: [] } } = question;
  const called = replies.flatMap(({ content }) => clientCalls(content).map(({ name = "" }) => name));
  return {
    ...question,
    gap: { replies: gap.replies + replies.length, tools: [...new Set([...gap.tools, ...called])] },
  };
}

function idsIn(part: Part): PastId[] {
  const { seq } = part;
  const ids: PastId[] = isQuestion(part) ? [{ kind: "question", id: part.promptId, seq }] : [];
  if (isArrival(part))
    ids.push({ kind: "delivery", id: part.kind === "late" ? outerIdOf(part.name) : part.name, seq });
  // A job that going back has dropped may still report.
  for (const { toolUse } of isQuestion(part) ? (part.earlier ?? []).flatMap(({ content }) => content) : [])
    if (toolUse) ids.push({ kind: "call", id: toolUse.toolUseId ?? "", seq });
  for (const block of part.content) {
    if (block.toolUse) ids.push({ kind: "call", id: block.toolUse.toolUseId ?? "", seq });
    for (const { document } of block.toolResult?.content ?? [block])
      if (document) ids.push({ kind: "document", id: document.name ?? "" });
  }
  return ids;
}
