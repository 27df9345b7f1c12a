import type { StopReason } from "@aws-sdk/client-bedrock-runtime";
import { sumUsage, type Usage } from "../messages/usage.js";

/** What a run has done so far, beside its history. */
export class Tally {
  #step = 0;
  #steps = 0;
  #usage = sumUsage();
  #stopReason: StopReason | undefined;
  #streamedText = "";

  /** The step in progress. */
  get step(): number {
    return this.#step;
  }

  get totals(): { steps: number; usage: Usage; stopReason: StopReason | undefined } {
    return { steps: this.#steps, usage: { ...this.#usage }, stopReason: this.#stopReason };
  }

  /** Of a reply that is still streaming. */
  get partialText(): string | undefined {
    return this.#streamedText || undefined;
  }

  startStep(): void {
    this.#step++;
  }

  addText(delta: string): void {
    this.#streamedText += delta;
  }

  discardText(): void {
    this.#streamedText = "";
  }

  spend(usage: Usage): void {
    this.#usage = sumUsage(this.#usage, usage);
  }

  /** Notes the reply of the step in progress or, before the first step, a stored one. */
  noteReply(stopReason: StopReason | undefined): void {
    this.#steps = this.#step;
    this.#stopReason = stopReason;
    this.discardText();
  }
}
