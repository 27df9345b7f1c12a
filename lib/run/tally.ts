import type { ContentBlock, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import type { Citation } from "../support/converse/citations.js";
import { addByModel, sumUsage, type Usage } from "../support/converse/usage.js";
import type { Warning } from "../support/converse/warnings.js";
import { deepCopy } from "../support/values.js";

export interface Spending {
  usageByModel?: Record<string, Usage> | undefined;
  unreportedUsage?: Usage | undefined;
}

/** Tokens that several runs may draw on. */
export interface Budget {
  spend(spending: Spending): void;
  isSpent(): boolean;
  noteToolRun(name: string): void;
}

/** A reply's fields, less its content. */
export type ResponseFields = Partial<Omit<ConverseResponse, "output">>;

/** What a run has done so far, beside its history. */
export class Tally implements Budget {
  #step = 0;
  #steps = 0;
  #usage = sumUsage();
  #unreportedUsage = sumUsage();
  #content: ContentBlock[] = [];
  readonly #toolsRun: string[] = [];
  #response: ResponseFields | undefined;
  #citations: Citation[] = [];
  #streamedText = "";
  #usageByModel: Record<string, Usage> = {};
  readonly #warnings = new Map<string, Warning>();

  constructor(
    private modelId: string,
    private readonly tokenBudget = Infinity,
    private readonly parent?: Budget,
  ) {}

  /** The step in progress. */
  get step(): number {
    return this.#step;
  }

  get totals() {
    return {
      steps: this.#steps,
      usage: { ...this.#usage },
      usageByModel: this.#usageByModel,
      unreportedUsage: { ...this.#unreportedUsage },
      modelId: this.modelId,
      stopReason: this.#response?.stopReason,
      citations: this.#citations,
      warnings: [...this.#warnings.values()],
    };
  }

  /** The blocks of the last reply. */
  get content(): ContentBlock[] {
    return deepCopy(this.#content);
  }

  /** The name of each call that has started. */
  get toolsRun(): string[] {
    return [...this.#toolsRun];
  }

  get response(): ResponseFields | undefined {
    return this.#response;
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

  spend({ usageByModel = {}, unreportedUsage }: Spending): void {
    if (unreportedUsage) this.#unreportedUsage = sumUsage(this.#unreportedUsage, unreportedUsage);
    this.#usageByModel = addByModel(this.#usageByModel, usageByModel);
    this.#usage = Object.values(usageByModel).reduce((sum, usage) => sumUsage(sum, usage), this.#usage);
    this.parent?.spend({ usageByModel, unreportedUsage });
  }

  isSpent(): boolean {
    const spent = this.#usage.totalTokens + this.#unreportedUsage.totalTokens;
    return spent >= this.tokenBudget || this.parent?.isSpent() === true;
  }

  noteContent(content: ContentBlock[]): void {
    this.#content = content;
  }

  noteToolRun(name: string): void {
    this.#toolsRun.push(name);
    this.parent?.noteToolRun(name);
  }

  noteCitations(citations: Citation[]): void {
    this.#citations = citations;
  }

  /** Says whether it is new in this run. */
  addWarning({ code, message }: Warning): boolean {
    const key = `${code} ${message}`;
    if (this.#warnings.has(key)) return false;
    this.#warnings.set(key, { code, message });
    return true;
  }

  /** Notes the reply of the step in progress or, before the first step, a stored one. */
  noteReply(response: ResponseFields, modelId = this.modelId): void {
    this.modelId = modelId;
    this.#steps = this.#step;
    this.#response = response;
    this.discardText();
  }
}
