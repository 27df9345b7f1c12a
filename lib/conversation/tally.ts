import type { StopReason } from "@aws-sdk/client-bedrock-runtime";
import { addByModel, sumUsage, type Usage } from "../messages/usage.js";
import type { Warning } from "../messages/warnings.js";

/** What a run has done so far, beside its history. */
export class Tally {
  #step = 0;
  #steps = 0;
  #usage = sumUsage();
  #stopReason: StopReason | undefined;
  #streamedText = "";
  #usageByModel: Record<string, Usage> = {};
  readonly #warnings = new Map<string, Warning>();

  constructor(private modelId: string) {}

  /** The step in progress. */
  get step(): number {
    return this.#step;
  }

  get totals() {
    return {
      steps: this.#steps,
      usage: { ...this.#usage },
      usageByModel: this.#usageByModel,
      modelId: this.modelId,
      stopReason: this.#stopReason,
      warnings: [...this.#warnings.values()],
    };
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

  spend(usageByModel: Record<string, Usage>): void {
    this.#usageByModel = addByModel(this.#usageByModel, usageByModel);
    this.#usage = Object.values(usageByModel).reduce((sum, usage) => sumUsage(sum, usage), this.#usage);
  }

  /** Says whether it is new in this run. */
  addWarning({ code, message }: Warning): boolean {
    const key = `${code} ${message}`;
    if (this.#warnings.has(key)) return false;
    this.#warnings.set(key, { code, message });
    return true;
  }

  /** Notes the reply of the step in progress or, before the first step, a stored one. */
  noteReply(stopReason: StopReason | undefined, modelId = this.modelId): void {
    this.modelId = modelId;
    this.#steps = this.#step;
    this.#stopReason = stopReason;
    this.discardText();
  }
}
