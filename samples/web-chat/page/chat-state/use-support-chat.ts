import { useChat } from "@ai-sdk/react";
import { useEffect, useState, useSyncExternalStore } from "react";
import { ChatSession } from "./chat-session.js";
import { activityOf } from "./state.js";

export type SupportChat = ReturnType<typeof useSupportChat>;

/** Give the component a `key`, since the hook stays with its first `chatId`. */
export function useSupportChat(chatId: string) {
  const [session] = useState(() => new ChatSession(chatId));
  const { store } = session;
  const { messages } = useChat({ chat: session.chat });
  const state = useSyncExternalStore(store.subscribe, () => store.state);

  useEffect(() => {
    const left = new AbortController();
    void session.watch(left.signal);
    return () => left.abort();
  }, [session]);

  return { session, store, state, messages, activity: activityOf(state, messages) };
}
