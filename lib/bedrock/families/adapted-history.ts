import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../../support/converse/blocks.js";
import type { Warning } from "../../support/converse/warnings.js";
import { adaptMessage, type Adaptation } from "./adapt-message.js";

type Rules = Omit<Adaptation, "warn">;

/** A history as one model takes it. A run's history changes at its end, so only that end is adapted for each request. */
export class AdaptedHistory {
  readonly messages: Message[] = [];
  /** For each of `messages`, the index of the one that it was made from. */
  readonly origins: number[] = [];
  /** The indexes in `messages` of those that hold a cache point. */
  readonly marked: number[] = [];
  readonly warnings: Warning[] = [];
  /** The messages that were given, each with the lengths that the lists had before it. */
  readonly #given: { message: Message; messages: number; marked: number; warnings: number }[] = [];
  #rules: Rules | undefined;

  update(history: Message[], rules: Rules): void {
    const known = this.#rules;
    const hasSameRules =
      rules.traits === known?.traits &&
      rules.hasTools === known.hasTools &&
      rules.names.signature === known.names.signature;
    this.#rules = rules;
    this.#dropFrom(
      hasSameRules ? this.#given.findIndex(({ message }, index) => message !== history[index]) : 0,
    );

    const adaptation = { ...rules, warn: (warning: Warning) => void this.warnings.push(warning) };
    for (const message of history.slice(this.#given.length)) this.#add(message, adaptation);
  }

  #dropFrom(index: number): void {
    const before = this.#given[index];
    if (!before) return;
    this.#given.length = index;
    this.messages.length = before.messages;
    this.origins.length = before.messages;
    this.marked.length = before.marked;
    this.warnings.length = before.warnings;
  }

  #add(message: Message, adaptation: Adaptation): void {
    const { messages, origins, marked, warnings } = this;
    const entry = { message, messages: messages.length, marked: marked.length, warnings: warnings.length };
    for (const sent of adaptMessage(message, adaptation)) {
      if (blocksOf(sent).some((block) => block.cachePoint)) marked.push(messages.length);
      messages.push(sent);
      origins.push(this.#given.length);
    }
    this.#given.push(entry);
  }
}
