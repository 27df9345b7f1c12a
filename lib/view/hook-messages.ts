import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import { roleOf } from "../history/parts.js";
import { appendMessage, blocksOf } from "../support/converse/blocks.js";
import { deepCopy, isSameData } from "../support/values.js";
import { messageOf, turnsOf, type View, type ViewBlock } from "./blocks.js";

/** Between the ids of two blocks of the history, there is room for a million that hooks have added. */
const ADDED_ID_STEP = 2 ** -20;

/** Hooks see a view as plain messages, and may give back others. This finds the blocks behind those, for one step. */
export class HookMessages {
  #handedOut: { messages: Message[]; blocks: View }[] = [];
  /** By id, the blocks that hooks have changed or added in this step, and `null` for those that they took out. */
  readonly edits = new Map<number, ContentBlock | null>();
  /** The id of the block that led `trimHistory` to its latest cut, which takes earlier edits with it. */
  trimmedAt = -1;

  startStep(): void {
    this.#handedOut = [];
    this.edits.clear();
  }

  /** The messages of a view, which are made here unless the history has them already. */
  handOut(blocks: View, messages = turnsOf(blocks).map(messageOf)): Message[] {
    this.#handedOut.unshift({ messages: [...messages], blocks });
    return messages;
  }

  takeBack(messages: Message[] = []): View {
    const distance = (known: { messages: Message[] }) => Math.abs(known.messages.length - messages.length);
    const nearest = this.#handedOut.toSorted((a, b) => distance(a) - distance(b));
    const same = nearest.find(
      (known) => distance(known) === 0 && messages.every((message, at) => message === known.messages[at]),
    );
    if (same) return same.blocks;
    const known = nearest[0]?.blocks ?? [];
    const blocks = aligned(messages, known);
    this.#noteEdits(known, blocks);
    return blocks;
  }

  #noteEdits(known: View, now: View): void {
    const left = new Map(known.map(({ id, block }) => [id, block]));
    for (const { id, block } of now) {
      if (!isSameData(left.get(id), block) && !block.cachePoint) this.edits.set(id, block);
      left.delete(id);
    }
    for (const id of left.keys()) this.edits.set(id, null);
  }
}

/** A block keeps its id and its part if it is the same block or call, or else an equal or like one of the same turn. */
function aligned(messages: Message[], known: View): View {
  const byKey = new Map(known.map((item) => [keyOf(item.block), item]));
  const knownTurns = turnsOf(known);
  const turnOf = new Map(knownTurns.flatMap((turn, index) => turn.map((item) => [item, index] as const)));
  const turns: Message[] = [];
  for (const message of messages) appendMessage(turns, message);
  const found = turns.map((turn) => blocksOf(turn).map((block) => byKey.get(keyOf(block))));
  // A turn with no known block stands for the known one that is as far from the turn after it.
  const sources = found.map((items) => turnOf.get(items.find(Boolean)!));
  for (let index = turns.length - 1, next = knownTurns.length; index >= 0; index--) {
    const before = knownTurns[next - 1];
    if (before && messageOf(before).role === turns[index]?.role) sources[index] ??= next - 1;
    next = sources[index] ?? next;
  }

  const blocks: ViewBlock[] = [];
  for (const [index, turn] of turns.entries()) {
    const unused = new Set(knownTurns[sources[index] ?? -1]?.filter((item) => !found[index]?.includes(item)));
    const take = (isLike: (block: ContentBlock) => boolean) =>
      [...unused].find((item) => isLike(item.block) && unused.delete(item));
    const equal = blocksOf(turn).map(
      (block, at) => found[index]?.[at] ?? take((other) => isSameData(other, block)),
    );
    for (const [position, block] of blocksOf(turn).entries()) {
      const source = equal[position] ?? take((other) => kindOfBlock(other) === kindOfBlock(block));
      const lastId = blocks.at(-1)?.id ?? -1;
      const fits = source && source.id > lastId && roleOf(source.part) === turn.role;
      // A hook may go on to change its own block in place.
      if (fits) blocks.push(source.block === block ? source : { ...source, block: deepCopy(block) });
      else blocks.push(added(deepCopy(block), turn.role, lastId + ADDED_ID_STEP));
    }
  }
  return blocks;
}

function keyOf(block: ContentBlock): unknown {
  const call = block.toolUse ?? block.toolResult;
  return call ? `${kindOfBlock(block)} ${call.toolUseId}` : block;
}

/** A hook that puts text into `guardContent` has not made it another's. */
function kindOfBlock(block: ContentBlock): string | undefined {
  return Object.keys(block.guardContent ?? block)[0];
}

function added(block: ContentBlock, role: Message["role"], id: number): ViewBlock {
  const kind =
    role === "assistant" ? "reply" : role === "system" ? "system" : block.toolResult ? "results" : "added";
  return { id, part: { kind, id, content: [block] }, block };
}
