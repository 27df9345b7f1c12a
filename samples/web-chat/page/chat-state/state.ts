// All that the page knows of one chat besides its messages, and the questions that components ask of it.
import type { ChatMessage } from "../types.js";

/** The bytes are in `file-store.ts`, under `id`. */
export interface Attachment {
  id: string;
  filename: string;
  mediaType: string;
  size: number;
}

export interface Draft {
  text: string;
  files: Attachment[];
}

export const EMPTY_DRAFT: Draft = { text: "", files: [] };

export type Failure = "unreachable" | "conflict" | "refused";

/** A message that has left the box. It is kept until the server is seen to have it. */
export interface Outgoing extends Draft {
  /** For an edit, the id of the message that it replaces. */
  id: string;
  status: "queued" | "steering" | "sent" | Failure;
}

/** What the customer has typed or attached. It outlives the page. */
export interface Writing {
  draft: Draft;
  /** It takes the box, and the draft waits behind it. */
  edit?: Draft & { id: string };
  outbox: Outgoing[];
}

export type CardAnswer =
  | { kind: "approve"; toolCallId: string; approved: boolean }
  | { kind: "pick"; toolCallId: string; date: string };

/** What a button asks of the server. */
export type Action = CardAnswer | { kind: "regenerate" | "stop"; promptId: string };

export interface ChatState extends Writing {
  /** `streaming` means that a response is drawing the messages. At other times they are polled. */
  connection: "loading" | "polling" | "streaming" | "offline";
  hasOlder: boolean;
  /** The newest action, until it has had its effect. */
  attempt?: { action: Action; failure?: Failure };
}

/** What the chat is doing. The page shows one of these at a time. */
export type Activity = "loading" | "offline" | "working" | "withManager" | "customersTurn" | "idle";

export function activityOf({ connection }: ChatState, messages: ChatMessage[]): Activity {
  if (connection === "loading" || connection === "offline") return connection;
  const answer = messages.at(-1);
  if (connection === "streaming" || answer?.metadata?.state === "running") return "working";
  if (answer?.metadata?.state !== "paused") return "idle";
  if (answer.parts.some(isCustomersTurn)) return "customersTurn";
  const isWithManager = answer.parts.some(
    (part) => part.type === "tool-large_refund" && part.state === "input-available",
  );
  return isWithManager ? "withManager" : "idle";
}

export function isCustomersTurn(part: ChatMessage["parts"][number]): boolean {
  if (!("toolCallId" in part)) return false;
  return part.state === "approval-requested" || (part.state === "input-available" && !part.providerExecuted);
}

export function newestQuestionId(messages: ChatMessage[]): string | undefined {
  return messages.findLast(({ role }) => role === "user")?.id;
}

/** Whether there is still any point in the action. */
export function isOpen(action: Action, messages: ChatMessage[]): boolean {
  const answer = messages.at(-1);
  if ("toolCallId" in action) {
    const part = answer?.parts.find((part) => "toolCallId" in part && part.toolCallId === action.toolCallId);
    return part !== undefined && isCustomersTurn(part);
  }
  const isRunning = answer?.metadata?.state === "running";
  return action.kind === "stop" ? isRunning : !isRunning;
}

export function isEmpty({ text, files }: Draft): boolean {
  return text.trim() === "" && files.length === 0;
}

export function textOf({ parts }: Pick<ChatMessage, "parts">): string {
  return parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
}
