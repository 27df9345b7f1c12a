import { abortedBy } from "../support/errors/conversation-error.js";
import type { Change } from "./changes.js";
import { Journal } from "./journal.js";

/** A sub-agent's journal. Its changes are saved among its parent's, under the parent's lease. */
export class InnerJournal extends Journal {
  override readonly isStored = true;

  constructor(
    private readonly outer: Journal,
    private readonly toolUseId: string,
  ) {
    super();
    this.conversation = outer.conversation.agentOf(toolUseId) ?? this.conversation;
  }

  /** A sub-agent may outlive its call, as after a timeout. It then must neither write nor take the lease again. */
  get isAttached(): boolean {
    return this.outer.conversation.history.openTurn?.agents.get(this.toolUseId) === this.conversation;
  }

  override record(change: Change): void {
    if (this.isAttached) this.outer.record({ type: "inner", toolUseId: this.toolUseId, change });
    else super.record(change);
  }

  override async save(): Promise<void> {
    await this.#whileAttached().save();
  }

  override saveSoon(): void {
    if (this.isAttached) this.outer.saveSoon();
  }

  override async hold(): Promise<void> {
    await this.#whileAttached().hold();
  }

  #whileAttached(): Journal {
    if (this.isAttached) return this.outer;
    throw abortedBy(new DOMException("The sub-agent's call has been answered.", "AbortError"));
  }
}
