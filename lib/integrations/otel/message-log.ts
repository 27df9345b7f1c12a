import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import type { Attributes } from "@opentelemetry/api";
import { blocksOf } from "../../support/converse/blocks.js";
import { cachedUntilChanged } from "../../support/json/cached-until-changed.js";
import { fingerprint } from "../../support/json/fingerprint.js";
import { toJsonText } from "../../support/json/json-text.js";
import { toChatMessage, toPart } from "./attributes.js";

/**
 * The input messages that one run's spans hold, numbered from 0 in the order in which they were recorded. Every request
 * repeats the history, so a span holds only what is new, and names the rest by number.
 */
export class MessageLog {
  readonly #keys: string[] = [];
  readonly #numberOf = new Map<string, number>();
  // By block, since a hook that rebuilds the messages at each step mostly keeps their blocks.
  readonly #fingerprintOf = cachedUntilChanged((block: ContentBlock) =>
    fingerprint(toJsonText(toPart(block))),
  );

  attributesFor(messages: Message[] = []): Attributes {
    const firstNew = this.#keys.length;
    const added: Message[] = [];
    const numbers: number[] = [];
    for (const message of messages) {
      const key = [message.role, ...blocksOf(message).map(this.#fingerprintOf)].join("");
      // A chat may say "Yes." many times. Taking the next one in line keeps a range whole.
      const next = (numbers.at(-1) ?? -1) + 1;
      const known = this.#keys[next] === key ? next : this.#numberOf.get(key);
      if (known === undefined) added.push(message);
      numbers.push(known ?? this.#keys.push(key) - 1);
    }
    // Only now, so that the first span holds its whole request.
    this.#keys.slice(firstNew).forEach((key, index) => this.#numberOf.set(key, firstNew + index));
    return {
      "gen_ai.input.messages": toJsonText(added.map(toChatMessage)),
      "converse_tools.input.message_numbers": asRanges(numbers),
    };
  }
}

/** Such as "0,7-12". */
function asRanges(numbers: number[]): string {
  const ranges: { first: number; last: number }[] = [];
  for (const number of numbers) {
    const range = ranges.at(-1);
    if (range?.last === number - 1) range.last = number;
    else ranges.push({ first: number, last: number });
  }
  return ranges.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join();
}
