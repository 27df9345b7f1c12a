import type { ChatMessage } from "./messages.js";
import type { AgUiPost } from "./read-post.js";

/** The order of the client's messages. A snapshot replaces and removes them, but never moves one. */
export class HeldMessages {
  constructor(private held: AgUiPost["held"]) {}

  add(id: string, isReasoning = false): void {
    if (!this.held.some((message) => message.id === id)) this.held.push({ id, isReasoning });
  }

  areExactly(messages: ChatMessage[]): boolean {
    return this.held.length === messages.length && this.held.every(({ id }, at) => messages[at]?.id === id);
  }

  /** The snapshots that leave the client with these messages. What is out of order is first taken away. */
  snapshotsFor(messages: ChatMessage[]): ChatMessage[][] {
    const wanted = new Set(messages.map(({ id }) => id));
    const kept = this.held.filter(({ id }) => wanted.has(id));
    const firstMisplaced = kept.findIndex(({ id }, at) => messages[at]?.id !== id);
    const snapshots = firstMisplaced < 0 ? [messages] : [messages.slice(0, firstMisplaced), messages];
    return snapshots.map((snapshot) => this.#take(snapshot));
  }

  /** The client keeps its reasoning if a snapshot has none, so that can only be emptied. */
  #take(messages: ChatMessage[]): ChatMessage[] {
    const hasReasoning = messages.some(({ role }) => role === "reasoning");
    const stale = hasReasoning ? [] : this.held.filter(({ isReasoning }) => isReasoning);
    const snapshot = [
      ...messages,
      ...stale.map(({ id }) => ({ id, role: "reasoning", content: "" }) as const),
    ];
    this.held = snapshot.map(({ id, role }) => ({ id, isReasoning: role === "reasoning" }));
    return snapshot;
  }
}
