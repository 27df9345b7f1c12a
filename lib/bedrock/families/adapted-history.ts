import { isDeepStrictEqual } from "node:util";
import type { Message } from "@aws-sdk/client-bedrock-runtime";
import type { Warning } from "../../support/converse/warnings.js";
import { askedIn, messageOf, sharedLength, turnsOf, type View } from "../../view/blocks.js";
import { adaptMessage, type Adaptation } from "./adapt-message.js";

export interface AdaptedTurn {
  blocks: View;
  messages: Message[];
  warnings: Warning[];
}

/**
 * A view as one model takes it. A turn that has not changed since the last request is not adapted again. Its messages
 * stay the same objects, and so are not serialised again either.
 */
export class AdaptedHistory {
  #turns: AdaptedTurn[] = [];
  #rules: unknown;

  update(view: View, rules: Pick<Adaptation, "traits" | "hasTools" | "names">): AdaptedTurn[] {
    const signature = [rules.traits, rules.hasTools, rules.names.signature];
    const known = isDeepStrictEqual(signature, this.#rules) ? this.#turns : [];
    const isAsked = askedIn(view);
    this.#rules = signature;
    this.#turns = turnsOf(view).map((blocks, index) => {
      const before = known[index];
      if (before?.blocks.length === blocks.length && sharedLength(blocks, before.blocks) === blocks.length)
        return before;
      const warnings: Warning[] = [];
      const asked = new Set(blocks.filter(isAsked).map(({ block }) => block));
      const messages = adaptMessage(messageOf(blocks), {
        ...rules,
        asked,
        warn: (warning) => warnings.push(warning),
      });
      return { blocks, messages, warnings };
    });
    return this.#turns;
  }
}
