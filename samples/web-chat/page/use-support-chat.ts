// The stock useChat, kept in step with the server's store whenever no stream is doing that.
import { useChat } from "@ai-sdk/react";
import {
  DefaultChatTransport,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses as hasApprovals,
  lastAssistantMessageIsCompleteWithToolCalls as hasResults,
} from "ai";
import { useState } from "react";
import type { ChatMessage } from "./types.js";
import { usePolling } from "./use-polling.js";

const transport = new DefaultChatTransport<ChatMessage>({
  // The server has the history, so old attachments need not be sent again with every message.
  prepareSendMessagesRequest({ id, messages, trigger, messageId }) {
    const newest = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
    return { body: { id, messages: newest, trigger, messageId } };
  },
});

export type SupportChat = ReturnType<typeof useSupportChat>;

/** `onUnsent` gets a message that the server did not take, so that the customer need not write it again. */
export function useSupportChat(id: string, onUnsent: (message: ChatMessage) => void) {
  const [isStale, setStale] = useState(true);
  const chat = useChat<ChatMessage>({
    id,
    transport,
    sendAutomaticallyWhen: (chat) => hasApprovals(chat) || hasResults(chat),
    onFinish({ isAbort, isError, messages }) {
      // A stream draws only the newest answer, so it cannot say what came of a card that the customer passed over.
      const hasOldCard = messages.slice(0, -1).some(({ parts }) => parts.some(isCustomersTurn));
      setStale(isAbort || isError || hasOldCard);
    },
  });

  const last = chat.messages.at(-1);
  const isStreaming = chat.status === "submitted" || chat.status === "streaming";
  const state = isStreaming ? "running" : last?.metadata?.state;
  const waitsForManager = state === "paused" && !last?.parts.some(isCustomersTurn);
  const isBusy = isStale || state === "running" || waitsForManager;

  const url = isBusy && !isStreaming ? `/api/chat/${id}` : undefined;
  const { isOffline } = usePolling<{ messages: ChatMessage[] }>(url, ({ messages: stored }) => {
    const asked = chat.messages.findLast(({ role }) => role === "user");
    if (isStale && asked && !stored.some(({ id }) => id === asked.id)) onUnsent(asked);
    // Once the wait that caused an error is over, the error is old news.
    if (!isStale && stored.at(-1)?.metadata?.state === "answered") chat.clearError();
    chat.setMessages(stored);
    setStale(false);
  });

  return { ...chat, state, isStreaming, waitsForManager, isBusy, isOffline };
}

function isCustomersTurn(part: ChatMessage["parts"][number]): boolean {
  if (!isToolUIPart(part)) return false;
  return part.state === "approval-requested" || (part.state === "input-available" && !part.providerExecuted);
}
