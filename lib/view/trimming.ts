import type { Warn, Warning } from "../support/converse/warnings.js";
import { sharedLength, tokensOfView, type View, type ViewBlock } from "./blocks.js";
import { shrink, tokensOfQuestions, withoutFirstQuestion } from "./shrink.js";
import { view } from "./view.js";

/**
 * Keeps a growing history inside a budget. It replays the growth, and shrinks wherever a request would have been too
 * long. So the cuts depend on the history alone, and stay the same from step to step and from one process to the next.
 */
export class Trimming {
  #read: View = [];
  #shown: ViewBlock[] = [];
  #tokens = 0;
  #limit = 0;
  #warnings: Warning[] = [];

  trimmed(blocks: View, limit: number, warn: Warn): View {
    if (limit !== this.#limit || sharedLength(this.#read, blocks) < this.#read.length) this.#startAnew(limit);
    for (let index = this.#read.length; index < blocks.length; index++)
      this.#add(blocks[index]!, blocks[index + 1]);
    this.#read = [...blocks];
    this.#warnings.forEach(warn);

    // This cut is not kept, since the first question may fit again beside the next one.
    const isTooLong = this.#tokens > limit && tokensOfQuestions(this.#shown) > limit;
    return view([...this.#shown], isTooLong ? withoutFirstQuestion(this.#shown) : [], warn);
  }

  #startAnew(limit: number): void {
    this.#limit = limit;
    this.#read = [];
    this.#shown = [];
    this.#tokens = 0;
    this.#warnings = [];
  }

  #add(item: ViewBlock, next: ViewBlock | undefined): void {
    this.#shown.push(item);
    this.#tokens += tokensOfView([item]);
    const endsRequest = !next || (item.part.kind !== "reply" && next.part.kind === "reply");
    if (!endsRequest || this.#tokens <= this.#limit) return;

    const omissions = shrink(this.#shown, { target: this.#limit / 2, limit: this.#limit });
    this.#shown = [...view(this.#shown, omissions, this.#keepWarning)];
    this.#tokens = tokensOfView(this.#shown);
  }

  readonly #keepWarning: Warn = (warning) => {
    if (!this.#warnings.some(({ message }) => message === warning.message)) this.#warnings.push(warning);
  };
}
