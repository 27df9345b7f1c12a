// Version 2 knew a block by a hash of its content and a count, and stored what a model was not shown as a cure.
import { payloadOf } from "../support/converse/blocks.js";
import { fingerprint } from "../support/json/fingerprint.js";
import { ownMember } from "../support/values.js";
import { idAfter, type View } from "../view/blocks.js";
import { GUESS_MS, type Less, type Omission } from "../view/omissions.js";

export interface Cure {
  modelId: string;
  /** Its traits were a guess. */
  isBlind: boolean;
  /** In epoch milliseconds. */
  at: number;
  traits: Record<string, boolean | string | number>;
  /** By key, why a block was sent in a plainer form, or the most characters that a result could keep. */
  blocks: Record<string, "refused" | "plain" | "tooLong" | "tooMany" | "stale" | number>;
}

/** `blocks` are the history's at the time of the cure. */
export function omissionsOfCure(
  { modelId, isBlind, at, traits, blocks: cured }: Cure,
  blocks: View,
): Omission[] {
  const since = idAfter(blocks);
  const guess = { why: "unknown", until: at + GUESS_MS } as const;
  const omissions: Omission[] = [];
  function add(key: string, less: Less): void {
    const how = ownMember(cured, key);
    if (how === undefined) return;
    if (typeof how === "number")
      omissions.push({ ...less, form: "cut", maxChars: how, why: "tooLong", since, modelId });
    else omissions.push({ ...less, ...(how === "plain" ? guess : { why: how }), since, modelId });
  }

  const counts = new Map<string, number>();
  for (const { id: from, block, part } of Object.keys(cured).length > 0 ? blocks : []) {
    const call = block.toolUse ?? block.toolResult;
    const print = call ? `call:${call.toolUseId}` : fingerprint(payloadOf(block));
    counts.set(print, (counts.get(print) ?? 0) + 1);
    const key = call ? print : `${print}:${counts.get(print)}`;
    block.toolResult?.content?.forEach((_, inner) => add(`${key}/${inner}`, { from, inner, form: "plain" }));
    if (block.toolResult) add(`size:${key}`, { from, form: "brief" });
    add(key, { from, form: "plain" });
    if (!Object.hasOwn(cured, `exchange:${key}`)) continue;
    const to = blocks.find((later) => later.part.kind === "question" && later.part.id > part.id)?.id ?? from;
    add(`exchange:${key}`, { from: 0, to, form: "nothing", keepsWords: true, maxChars: 2000 });
  }
  const cause = isBlind || Object.values(cured).includes("plain") ? guess : ({ why: "refused" } as const);
  return Object.keys(traits).length > 0
    ? [...omissions, { from: 0, form: "features", traits, ...cause, since, modelId }]
    : omissions;
}
