import { useEffect, useState } from "react";
import type { Account, ChatSummary } from "../../server/api-types.js";
import { dropUnusedFiles } from "../chat-state/file-store.js";
import { chatsWithWriting } from "../chat-state/saved-writing.js";
import { Header } from "../header.js";
import { usePolling } from "../use-polling.js";
import { Chat } from "./chat.js";
import { OrderSummary } from "./order-summary.js";
import { useChatId } from "./use-chat-id.js";

export function CustomerPage() {
  const [chatId, openChat] = useChatId();
  const [account, setAccount] = useState<Account>({ orders: [], openDays: [], chats: [] });
  // A phone has room for one of the two.
  const [pane, setPane] = useState<"chat" | "account">("chat");
  usePolling("/api/account", setAccount);
  useEffect(() => void dropUnusedFiles(), []);

  function startChat() {
    openChat(crypto.randomUUID());
    setPane("chat");
  }

  return (
    <>
      <Header title="Support">
        <button className="pane-switch" onClick={() => setPane(pane === "chat" ? "account" : "chat")}>
          {pane === "chat" ? "Orders & chats" : "Back"}
        </button>
        <button onClick={startChat}>New chat</button>
      </Header>
      <div className={`columns shows-${pane}`}>
        <Chat key={chatId} id={chatId} openDays={account.openDays} />
        <aside>
          <h2>Your orders</h2>
          {account.orders.map((order) => (
            <div className="card" key={order.orderId}>
              <OrderSummary order={order} />
            </div>
          ))}
          <h2>Your chats</h2>
          <nav className="chats" aria-label="Your chats" onClick={() => setPane("chat")}>
            {withDrafts(account.chats).map((chat) => (
              <a key={chat.chatId} href={`#${chat.chatId}`} aria-current={chat.chatId === chatId}>
                {chat.title}
              </a>
            ))}
          </nav>
          <a href="/manager" target="_blank">
            Open the manager's page
          </a>
        </aside>
      </div>
    </>
  );
}

function withDrafts(chats: ChatSummary[]): ChatSummary[] {
  const unsent = chatsWithWriting().filter((id) => !chats.some(({ chatId }) => chatId === id));
  return [...unsent.map((chatId) => ({ chatId, title: "Draft" })), ...chats];
}
