import type { BedrockRuntimeClient, ContentBlock, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import type { Journal } from "../journal/journal.js";
import type { Citation } from "../support/converse/citations.js";
import type { Decisions } from "../support/converse/decisions.js";
import { addByModel, sumUsage, type Usage } from "../support/converse/usage.js";
import type { Warning } from "../support/converse/warnings.js";
import type { ConversationError } from "../support/errors/conversation-error.js";
import type { ToolCallContext } from "../tools/types.js";

export interface Spending {
  usageByModel?: Record<string, Usage> | undefined;
  unreportedUsage?: Usage | undefined;
}

export function addSpending(one: Spending, other: Spending): Spending {
  return {
    usageByModel: addByModel(one.usageByModel ?? {}, other.usageByModel ?? {}),
    unreportedUsage: sumUsage(one.unreportedUsage, other.unreportedUsage),
  };
}

/** What a sub-agent shares with the run whose tool started it. */
export interface Parent extends Pick<Tally, "spend" | "isSpent" | "noteToolRun"> {
  /** In epoch milliseconds. */
  endsAt: number;
  /** Once it aborts, the sub-agent starts nothing new either. */
  stopping: AbortSignal;
  noteFailure(error: ConversationError): void;
  client: BedrockRuntimeClient | undefined;
  /** Only for an `agentTool`, and if the run has a store. */
  seat?: AgentSeat | undefined;
  /** An `agentTool` puts its seat's journal here, for its run to record in. */
  journal?: Journal | undefined;
}

/** What lets one call's sub-agent wait, and go on in a later run. */
export interface AgentSeat {
  openJournal(): Journal;
  /** For its own calls. */
  decisions: Decisions;
  /** Leaves the call open, whatever its tool returns. With an `error`, the parent's run then rejects. */
  pause(error?: unknown): void;
}

export function parentOf(call: Pick<ToolCallContext, "parentRun"> | undefined): Parent | undefined {
  return call?.parentRun as Parent | undefined;
}

/** A reply's fields, less its content. */
export type ResponseFields = Partial<Omit<ConverseResponse, "output">>;

/** What a run has done so far, beside its history. */
export class Tally {
  /** The step in progress. */
  step = 0;
  /** The blocks of the last reply, its other fields, and the sources that it names. */
  content: ContentBlock[] = [];
  response: ResponseFields | undefined;
  citations: Citation[] = [];
  /** Of a reply that is still streaming. */
  streamedText = "";
  /** The name of each call that has started. */
  readonly toolsRun: string[] = [];
  readonly warnings: Warning[] = [];
  #steps = 0;
  #spent: Spending = {};

  constructor(
    private modelId: string,
    private readonly tokenBudget = Infinity,
    private readonly parent?: Parent,
  ) {}

  get totals() {
    const { usageByModel = {}, unreportedUsage } = this.#spent;
    return {
      steps: this.#steps,
      usage: Object.values(usageByModel).reduce((sum, usage) => sumUsage(sum, usage), sumUsage()),
      usageByModel,
      unreportedUsage: sumUsage(unreportedUsage),
      modelId: this.modelId,
      stopReason: this.response?.stopReason,
      citations: this.citations,
      warnings: [...this.warnings],
    };
  }

  spend(spending: Spending): void {
    this.#spent = addSpending(this.#spent, spending);
    this.parent?.spend(spending);
  }

  isSpent(): boolean {
    const { usage, unreportedUsage } = this.totals;
    return (
      usage.totalTokens + unreportedUsage.totalTokens >= this.tokenBudget || this.parent?.isSpent() === true
    );
  }

  noteToolRun(name: string): void {
    this.toolsRun.push(name);
    this.parent?.noteToolRun(name);
  }

  /** Notes the reply of the step in progress or, before the first step, a stored one. */
  noteReply(response: ResponseFields, modelId = this.modelId): void {
    this.modelId = modelId;
    this.#steps = this.step;
    this.response = response;
    this.streamedText = "";
  }
}
