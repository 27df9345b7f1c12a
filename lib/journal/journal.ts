import type { ToolResultBlock } from "@aws-sdk/client-bedrock-runtime";
import type { History } from "../history/history.js";
import type { Part } from "../history/parts.js";
import { resultIn } from "../support/converse/blocks.js";
import type { Omission } from "../view/omissions.js";
import { Conversation, type Change } from "./changes.js";

/** The questions and calls that a run's options name. */
export interface NamedIds {
  promptId?: string | undefined;
  toolUseIds?: string[];
}

/** A run's record of its conversation, in which a change takes effect at once. This one is kept nowhere else. */
export class Journal {
  /** A later run can go on from what this one has recorded. */
  readonly isStored: boolean = false;
  /** Another run held the lease when this one loaded, and may still. */
  isBusy = false;
  conversation = new Conversation();

  async load(): Promise<void> {}

  record(change: Change): void {
    this.conversation.apply(change);
  }

  omit(omissions: readonly Omission[]): void {
    if (omissions.length > 0) this.record({ type: "omit", omissions });
  }

  /** The history to read, with whatever a snapshot has left out of these questions and calls. */
  async historyWith(ids: NamedIds): Promise<History> {
    const { history } = this.conversation;
    const earlier = await this.recall?.(ids);
    return earlier?.length ? history.after(earlier) : history;
  }

  protected recall?(ids: NamedIds): Promise<Part[]>;

  async resultOf(toolUseId: string): Promise<ToolResultBlock | undefined> {
    return resultIn(this.conversation.history.messages, toolUseId);
  }

  /** Resolves once all that was recorded is in the store, and this run holds the lease. */
  async save(): Promise<void> {}

  /** For finished work that a crash must not lose. Whatever else is recorded in the next moment shares its append. */
  saveSoon(): void {}

  /** Resolves once this run is sure of the lease. A process that was frozen finds out here that it has lost it. */
  async hold(): Promise<void> {}

  /** Saves what is left, and gives up the lease. It gives `false`, and keeps the lease, if the run `goesOn` after all. */
  async close(goesOn?: () => boolean): Promise<boolean> {
    return !goesOn?.();
  }
}
