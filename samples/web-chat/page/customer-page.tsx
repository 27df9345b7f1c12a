import { useState } from "react";
import { Chat } from "./chat.js";
import { Header } from "./header.js";
import { OrderSummary } from "./order-summary.js";
import type { Account } from "./types.js";
import { usePolling } from "./use-polling.js";

function newChatId(): string {
  const id = crypto.randomUUID();
  localStorage.setItem("web-chat-id", id);
  return id;
}

export function CustomerPage() {
  const [chatId, setChatId] = useState(() => localStorage.getItem("web-chat-id") ?? newChatId());
  const [account, setAccount] = useState<Account>({ orders: [], openDays: [] });
  usePolling("/api/account", setAccount);

  return (
    <>
      <Header title="Support">
        <a href="/manager" target="_blank">
          Manager
        </a>
        <button onClick={() => setChatId(newChatId())}>New chat</button>
      </Header>
      <div className="columns">
        <Chat key={chatId} id={chatId} openDays={account.openDays} />
        <aside>
          <h2>Your orders</h2>
          {account.orders.map((order) => (
            <div className="card" key={order.orderId}>
              <OrderSummary order={order} />
            </div>
          ))}
        </aside>
      </div>
    </>
  );
}
