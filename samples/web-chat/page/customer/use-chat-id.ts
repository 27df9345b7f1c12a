// The open chat is in the address, so links and the Back button work, and each tab has its own.
import { useEffect, useState } from "react";

const LAST_CHAT = "web-chat-id";
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

function chatIdInAddress(): string {
  const given = location.hash.slice(1);
  const id = UUID.test(given) ? given : (localStorage.getItem(LAST_CHAT) ?? crypto.randomUUID());
  history.replaceState(null, "", `#${id}`);
  localStorage.setItem(LAST_CHAT, id);
  return id;
}

export function useChatId(): [chatId: string, open: (chatId: string) => void] {
  const [chatId, setChatId] = useState(chatIdInAddress);

  useEffect(() => {
    const follow = () => setChatId(chatIdInAddress());
    window.addEventListener("hashchange", follow);
    return () => window.removeEventListener("hashchange", follow);
  }, []);

  function open(id: string) {
    history.pushState(null, "", `#${id}`);
    setChatId(chatIdInAddress());
  }
  return [chatId, open];
}
