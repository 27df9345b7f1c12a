// A conversation's state as one value, so that a run need not read the entries that led to it.
import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { notePause, type OpenTurn } from "../../history/open-turn.js";
import { blocksOfParts, callsOf, type Arrival, type Draft, type Part } from "../../history/parts.js";
import { Past, type PastId } from "../../history/past.js";
import { omit } from "../../support/values.js";
import type { View, ViewBlock } from "../../view/blocks.js";
import type { Omission } from "../../view/omissions.js";
import type { Base } from "../../view/short-form.js";
import { Conversation, type Sent } from "../changes.js";
import { pruned, unpruned } from "./pruning.js";

/** It is stored. */
export interface Snapshot {
  parts: Part[];
  nextId: number;
  openTurn: PackedTurn | undefined;
  waiting: Draft<Arrival>[];
  past: string;
  omissions: readonly Omission[];
  lastSent: Sent | undefined;
  base: (Omit<Base, "blocks"> & { parts: BasePart[] }) | undefined;
}

/** Its calls are the last part's, and what is in `savedPending` is not in `asked` too. */
interface PackedTurn extends Omit<OpenTurn, "calls" | "agents"> {
  agents: Map<string, Snapshot>;
}

/** What is left of one part. A block is missing if one of the snapshot's parts has it. */
interface BasePart {
  part: object;
  blocks: (Omit<ViewBlock, "part" | "block"> & { block?: ContentBlock | undefined })[];
}

/** A sub-agent's conversation `staysWhole`, since no index would say where to read its past back. */
export function snapshotOf(conversation: Conversation, { staysWhole = false } = {}): Snapshot {
  const { history, lastSent } = conversation;
  const { nextId, openTurn, waiting, goneIds, arrivedKeys } = history;
  const { base, omissions, parts, ids } = staysWhole ? unpruned(conversation) : pruned(conversation);
  const gone: PastId[] = [
    ...Array.from(goneIds.prompts, (id) => ({ kind: "goneQuestion", id }) as const),
    ...Array.from(goneIds.calls, (id) => ({ kind: "goneCall", id }) as const),
    ...Array.from(arrivedKeys, (id) => ({ kind: "arrival", id }) as const),
  ];
  return {
    parts,
    nextId,
    openTurn: openTurn && packedTurn(openTurn),
    waiting,
    past: history.past.with([...ids, ...gone]).text,
    omissions,
    lastSent,
    base: base && { ...omit(base, "blocks"), parts: packed(base.blocks, parts) },
  };
}

export function conversationOf({ parts, nextId, waiting, past, base, ...rest }: Snapshot): Conversation {
  const conversation = new Conversation();
  const openTurn = rest.openTurn && unpackedTurn(rest.openTurn, parts.at(-1)!);
  Object.assign(conversation.history, { parts, nextId, openTurn, waiting, past: new Past(past) });
  conversation.omissions = rest.omissions;
  conversation.lastSent = rest.lastSent;
  conversation.base = base && { ...omit(base, "parts"), blocks: unpacked(base.parts, parts) };
  return conversation;
}

function packedTurn(turn: OpenTurn): PackedTurn {
  const latest = new Set(turn.savedPending);
  const earlier = mapOver(turn.asked, (calls) => calls.filter((call) => !latest.has(call)));
  return {
    ...omit(turn, "calls"),
    asked: new Map([...earlier].filter(([, calls]) => calls.length > 0)),
    agents: mapOver(turn.agents, (agent) => snapshotOf(agent as Conversation, { staysWhole: true })),
  };
}

function unpackedTurn(packed: PackedTurn, reply: Part): OpenTurn {
  const turn = { ...packed, calls: callsOf(reply), agents: mapOver(packed.agents, conversationOf) };
  if (turn.savedPending) notePause(turn, turn.savedPending);
  return turn;
}

function mapOver<From, To>(map: Map<string, From>, change: (value: From) => To): Map<string, To> {
  return new Map(Array.from(map, ([key, value]) => [key, change(value)]));
}

function packed(blocks: View, parts: Part[]): BasePart[] {
  const known = blocksById(parts);
  const groups = new Map<Part, BasePart>();
  for (const { part, block, ...item } of blocks) {
    const group = groups.get(part) ?? { part: neededOf(part), blocks: [] };
    group.blocks.push({ ...item, block: known.get(item.id) === block ? undefined : block });
    groups.set(part, group);
  }
  return [...groups.values()];
}

function unpacked(groups: BasePart[], parts: Part[]): View {
  const known = blocksById(parts);
  return groups.flatMap((group) => {
    const part = { ...group.part, content: [] } as object as Part;
    return group.blocks.map((item) => ({ ...item, part, block: item.block ?? known.get(item.id)! }));
  });
}

function blocksById(parts: Part[]): Map<number, ContentBlock> {
  return new Map(blocksOfParts(parts).map(({ id, block }) => [id, block]));
}

/** All that a view reads of a part. */
function neededOf(part: Part): object {
  const { kind, id, ownFields } = part;
  if (kind === "reply") return { kind, id, forwarded: part.forwarded };
  if (kind === "results") return { kind, id, facts: part.facts };
  if (kind === "note") return { kind, id, calls: part.calls, summary: part.summary };
  return kind === "correction" ? { kind, id, ownFields } : { kind, id };
}
