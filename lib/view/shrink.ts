import type { Treatment, Treatments } from "./omissions.js";
import { fairShare, SHORT_RESULT_CHARS, textOfResult } from "../support/converse/result-text.js";
import { tokensOfBlocks } from "../support/converse/token-estimate.js";
import { ROOM_FOR_NOTICE } from "../support/cut-text.js";
import { exchangeKey, filesIn, openersIn, sizeKey, type Item } from "./blocks.js";
import { treatBlock, withoutGoneExchanges } from "./view.js";

/** Gives up part of a request that is too long, so that about `keptShare` of all but the question is left. */
export class Shortening {
  readonly added: Treatments = {};
  readonly #all: Treatments;
  readonly #items: Item[];
  #excess: number;

  constructor(
    items: Item[],
    treatments: Treatments,
    private readonly keptShare: number,
  ) {
    this.#all = { ...treatments };
    this.#items = withoutGoneExchanges(items, treatments);
    this.#excess = this.#tokensOf(this.#items.filter(({ age }) => age !== "question")) * (1 - keptShare);
  }

  /** What is still sent from before the question, and from after it. */
  get tokens(): { old: number; fresh: number } {
    const of = (age: Item["age"]) => this.#tokensOf(this.#items.filter((item) => item.age === age));
    return { old: of("old"), fresh: of("new") };
  }

  /** Files go first, then results, then whole exchanges. */
  ofOldTurns(): Treatments {
    const old = this.#items.filter(({ age }) => age === "old");
    const noted = this.#noteFiles(old);
    // A document's size says little about its tokens, so it alone may have been the cause.
    if (noted.some(({ block }) => !block.image)) return this.added;

    for (const item of old) {
      if (this.#excess > 0 && this.#charsOf(item) > SHORT_RESULT_CHARS)
        this.#giveUp(item, sizeKey(item), "tooLong");
    }
    const openers = openersIn(this.#items.filter(({ age }) => age !== "new"));
    const tokensByMessage = new Map<number, number>();
    for (const item of old)
      tokensByMessage.set(item.message, (tokensByMessage.get(item.message) ?? 0) + this.#tokensOf([item]));
    for (const [index, opener] of openers.slice(0, -1).entries()) {
      if (this.#excess <= 0) break;
      this.added[exchangeKey(opener)] = "tooLong";
      const end = openers[index + 1]?.message ?? 0;
      for (let message = opener.message; message < end; message++)
        this.#excess -= tokensByMessage.get(message) ?? 0;
    }
    return this.added;
  }

  /** The results of the calls made for the question: whichever takes more room, their files or their text. */
  ofNewResults(): Treatments {
    const results = this.#items.filter(({ age, block }) => age === "new" && block.toolResult);
    const lengths = results.map((item) => this.#charsOf(item));
    const room = this.keptShare * lengths.reduce((sum, length) => sum + length, 0);
    // Short results stay whole for as long as there is anything else to give up.
    const isAllShort = lengths.every((length) => length <= SHORT_RESULT_CHARS) && !this.#hasFiles(results);
    const maxChars = fairShare(lengths, room, isAllShort ? ROOM_FOR_NOTICE : SHORT_RESULT_CHARS);
    const long = results.filter((_, index) => (lengths[index] ?? 0) > maxChars);
    const fileTokens = this.#tokensOf(filesIn(results));
    if (long.length === 0 || 2 * fileTokens > this.#tokensOf(results)) this.#noteFiles(results);
    else for (const item of long) this.added[sizeKey(item)] = maxChars;
    return this.added;
  }

  #hasFiles(items: Item[]): boolean {
    return filesIn(items).some(({ key }) => !this.#all[key]);
  }

  #noteFiles(items: Item[]): Item[] {
    const noted: Item[] = [];
    for (const file of filesIn(items.filter((item) => this.#all[sizeKey(item)] !== "tooLong"))) {
      if (this.#excess <= 0 || this.#all[file.key]) continue;
      this.#giveUp(file, file.key, "tooLong");
      noted.push(file);
    }
    return noted;
  }

  #giveUp(item: Item, key: string, treatment: Treatment): void {
    const before = this.#tokensOf([item]);
    this.added[key] = treatment;
    this.#all[key] = treatment;
    this.#excess -= before - this.#tokensOf([item]);
  }

  #tokensOf(items: Item[]): number {
    return tokensOfBlocks(items.flatMap((item) => treatBlock(item, this.#all)));
  }

  #charsOf(item: Item): number {
    if (!item.block.toolResult) return 0;
    const [sent] = treatBlock(item, this.#all);
    return sent?.toolResult ? textOfResult(sent.toolResult).length : (sent?.text?.length ?? 0);
  }
}
