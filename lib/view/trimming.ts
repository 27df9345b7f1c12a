import type { Warn } from "../support/converse/warnings.js";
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
  /** The id of the block that led to the latest cut. */
  cutAt = -1;

  constructor(private readonly limit: number) {}

  /** Whether these blocks only add to those that it has read. */
  canGoOn(blocks: View, limit: number): boolean {
    return limit === this.limit && sharedLength(this.#read, blocks) === this.#read.length;
  }

  trimmed(blocks: View, warn: Warn): View {
    for (let index = this.#read.length; index < blocks.length; index++)
      this.#add(blocks[index]!, blocks[index + 1], warn);
    this.#read = blocks;

    // This cut is not kept, since the first question may fit again beside the next one.
    const isTooLong = this.#tokens > this.limit && tokensOfQuestions(this.#shown) > this.limit;
    return view([...this.#shown], isTooLong ? withoutFirstQuestion(this.#shown) : [], warn);
  }

  #add(item: ViewBlock, next: ViewBlock | undefined, warn: Warn): void {
    this.#shown.push(item);
    this.#tokens += tokensOfView([item]);
    const endsRequest = !next || (item.part.kind !== "reply" && next.part.kind === "reply");
    if (!endsRequest || this.#tokens <= this.limit) return;

    this.cutAt = item.id;
    const omissions = shrink(this.#shown, { target: this.limit / 2, limit: this.limit });
    this.#shown = [...view(this.#shown, omissions, warn)];
    this.#tokens = tokensOfView(this.#shown);
  }
}
