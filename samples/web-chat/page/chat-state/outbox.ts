// When a message that has left the box may be forgotten, and when it counts as not sent.
import type { ChatMessage } from "../types.js";
import { textOf, type Failure, type Outgoing } from "./state.js";

export function hasFailed(outgoing: Outgoing): outgoing is Outgoing & { status: Failure } {
  return !["queued", "steering", "sent"].includes(outgoing.status);
}

/** An edit has the id of the message that it replaces, so the id alone proves nothing. */
export function isAmong(messages: ChatMessage[], { id, text, files }: Outgoing): boolean {
  return messages.some((message) => {
    if (message.id !== id)
      return message.parts.some((part) => part.type === "steering-message" && part.id === id);
    const names = message.parts.flatMap((part) => (part.type === "file" ? part.filename : []));
    return textOf(message) === text && names.join("/") === files.map(({ filename }) => filename).join("/");
  });
}

/** Nothing is settled while a run is at work, since it may yet take a message in, or withdraw one. */
export function settle(outbox: Outgoing[], stored: ChatMessage[]): Outgoing[] {
  if (stored.at(-1)?.metadata?.state === "running") return outbox;
  return outbox
    .filter((outgoing) => outgoing.status === "queued" || !isAmong(stored, outgoing))
    .map((outgoing) => (outgoing.status === "sent" ? { ...outgoing, status: "refused" } : outgoing));
}
