import { isDeepStrictEqual } from "node:util";
import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOfParts, isReply, roleOf, type HistoryBlock } from "../history/parts.js";
import { mediaKind, type AnyBlock } from "../support/converse/blocks.js";
import { tokensOfBlock } from "../support/converse/usage.js";
import type { Less } from "./omissions.js";

/** A block of a request, which still knows its id and its part whatever form it is in. */
export interface ViewBlock extends HistoryBlock {
  /** Our text stands in its place. */
  isRewritten?: boolean;
  /** It is reasoning, and the view of something before it has changed since it was signed. */
  isStale?: boolean;
}

export type View = readonly ViewBlock[];

/** A file among the blocks, or inside one of their results. */
export interface ViewFile {
  item: ViewBlock;
  inner: number | undefined;
  block: AnyBlock;
}

/** What a user wrote, or the caller did in a user's turn or a system message. */
export function isWords({ part: { kind } }: ViewBlock): boolean {
  return kind === "question" || kind === "steering" || kind === "added" || kind === "system";
}

/** The id that the history's next block will have. Blocks that are not the history's have fractions for ids. */
export function idAfter(blocks: View): number {
  return Math.floor(blocks.at(-1)?.id ?? -1) + 1;
}

/** Tells the blocks of the newest question, with what a hook has added to it, and steering that no reply follows. */
export function askedIn(blocks: View): (item: ViewBlock) => boolean {
  const from = blocks.findLast(({ part }) => part.kind === "question")?.part.id ?? Infinity;
  const index = indexOfId(blocks, from);
  const to = blocks.find(({ part }, at) => at > index && part.kind === "reply")?.id ?? Infinity;
  const lastReply = blocks.findLast(({ part }) => isReply(part))?.id ?? -1;
  return (item) =>
    item.part.kind === "steering" ? item.id > lastReply : from <= item.id && item.id < to && isWords(item);
}

/** The index of the first block that has this id or a later one. */
export function indexOfId(blocks: View, id: number): number {
  return firstIndexWhere(blocks.length, (index) => blocks[index]!.id >= id);
}

/** For a test that stays true from some index on. It gives `end` if that holds of none before. */
export function firstIndexWhere(end: number, holds: (index: number) => boolean): number {
  let [low, high] = [0, end];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The fewest ranges of ids that hold just the chosen blocks. */
export function rangesOf(
  blocks: View,
  isChosen: (item: ViewBlock) => boolean,
): { from: number; to: number }[] {
  const ranges: { from: number; to: number }[] = [];
  for (const [index, item] of blocks.entries()) {
    if (!isChosen(item)) continue;
    const to = blocks[index + 1]?.id ?? idAfter(blocks);
    const last = ranges.at(-1);
    if (last?.to === item.id) last.to = to;
    else ranges.push({ from: item.id, to });
  }
  return ranges;
}

/** Oldest first. */
export function filesIn(blocks: View): ViewFile[] {
  const files: ViewFile[] = [];
  for (const item of blocks) {
    if (mediaKind(item.block)) files.push({ item, inner: undefined, block: item.block });
    item.block.toolResult?.content?.forEach(
      (block, inner) => mediaKind(block) && files.push({ item, inner, block }),
    );
  }
  return files;
}

export function withoutFile({ item, inner }: ViewFile): Less {
  return { from: item.id, inner, form: "plain" };
}

/** Blocks of one role share a message. */
export function turnsOf(blocks: View): ViewBlock[][] {
  const turns: ViewBlock[][] = [];
  for (const item of blocks) {
    const turn = turns.at(-1);
    if (turn && roleOf(turn[0]!.part) === roleOf(item.part)) turn.push(item);
    else turns.push([item]);
  }
  return turns;
}

export function messageOf(turn: View): Message {
  return { role: roleOf(turn[0]!.part), content: turn.map(({ block }) => block) };
}

/** How many blocks two views begin with alike. */
export function sharedLength(one: View, other: View): number {
  const index = one.findIndex((item, at) => {
    const twin = other[at];
    return item !== twin && (item.id !== twin?.id || !isDeepStrictEqual(item.block, twin.block));
  });
  return index < 0 ? one.length : index;
}

export function tokensOfView(blocks: readonly { block: AnyBlock }[]): number {
  return blocks.reduce((sum, { block }) => sum + tokensOfBlock(block), 0);
}

/** With a request of ours at the end, which the history will not hold. */
export function withInstruction(blocks: View, text: string): View {
  const id = ((blocks.at(-1)?.id ?? -1) + idAfter(blocks)) / 2;
  return [...blocks, ...blocksOfParts([{ kind: "correction", id, content: [{ text }] }])];
}
