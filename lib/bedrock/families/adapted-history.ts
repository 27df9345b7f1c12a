import { isDeepStrictEqual } from "node:util";
import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../../support/converse/blocks.js";
import type { Warn, Warning } from "../../support/converse/warnings.js";
import { askedIn, messageOf, sharedLength, turnsOf, type View } from "../../view/blocks.js";
import { adaptMessage, type Adaptation } from "./adapt-message.js";

type Rules = Pick<Adaptation, "traits" | "hasTools" | "names">;

interface AdaptedTurn {
  /** The index of its first block, and that block's id. */
  start: number;
  id: number;
  messages: Message[];
  warnings: Warning[];
}

/**
 * A view as one model takes it. A run's view changes at its end, so only that end is adapted for each request.
 * The earlier messages stay the same objects, and so are not serialised again either.
 */
export class AdaptedHistory {
  #blocks: View = [];
  #rules: unknown;
  readonly #turns: AdaptedTurn[] = [];

  /** `marked` has the indexes of the messages that hold a cache point. */
  update(
    blocks: View,
    rules: Rules,
    warn: Warn,
  ): { messages: Message[]; sources: number[]; marked: number[] } {
    const signature = [rules.traits, rules.hasTools, rules.names.signature];
    const shared = isDeepStrictEqual(signature, this.#rules) ? sharedLength(this.#blocks, blocks) : 0;
    // The turn of the last shared block stays only if it ends there, in both views.
    const endsThere = (view: View) => turnsOf(view.slice(shared - 1, shared + 1))[0]?.length !== 2;
    const isWhole = shared > 0 && endsThere(blocks) && endsThere(this.#blocks);
    const kept = Math.max(this.#turns.findLastIndex(({ start }) => start < shared) + Number(isWhole), 0);
    let start = isWhole ? shared : (this.#turns[kept]?.start ?? 0);
    this.#turns.length = kept;
    this.#rules = signature;
    this.#blocks = [...blocks];

    const isAsked = askedIn(blocks);
    for (const turn of turnsOf(blocks.slice(start))) {
      const warnings: Warning[] = [];
      const asked = new Set(turn.filter(isAsked).map(({ block }) => block));
      const messages = adaptMessage(messageOf(turn), {
        ...rules,
        asked,
        warn: (warning) => warnings.push(warning),
      });
      this.#turns.push({ start, id: turn[0]!.id, messages, warnings });
      start += turn.length;
    }

    const adapted = { messages: [] as Message[], sources: [] as number[], marked: [] as number[] };
    for (const { id, messages, warnings } of this.#turns) {
      warnings.forEach(warn);
      for (const message of messages) {
        if (blocksOf(message).some((block) => block.cachePoint)) adapted.marked.push(adapted.messages.length);
        adapted.messages.push(message);
        adapted.sources.push(id);
      }
    }
    return adapted;
  }
}
