import type { ChatMessage } from "../types.js";
import type { CardAnswer } from "./state.js";

/**
 * The message with one of its cards answered. `addToolApprovalResponse` does the same, but after a failed post it goes on
 * naming that message, so the answer to a later card would be posted as this one's.
 */
export function withAnswer(message: ChatMessage, answer: CardAnswer): ChatMessage {
  const parts = message.parts.map((part): typeof part => {
    if (!("toolCallId" in part) || part.toolCallId !== answer.toolCallId) return part;
    if (answer.kind === "approve" && part.state === "approval-requested") {
      return {
        ...part,
        state: "approval-responded",
        approval: { ...part.approval, approved: answer.approved },
      };
    }
    if (
      answer.kind === "pick" &&
      part.type === "tool-pick_delivery_date" &&
      part.state === "input-available"
    ) {
      return { ...part, state: "output-available", output: { date: answer.date } };
    }
    return part;
  });
  return { ...message, parts };
}
