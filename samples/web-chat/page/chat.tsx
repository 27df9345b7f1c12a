import { useEffect, useRef, useState } from "react";
import { Composer, draftOf, EMPTY_DRAFT, type Draft } from "./composer.js";
import { Answer, Question } from "./messages.js";
import { Status } from "./status.js";
import { useSupportChat } from "./use-support-chat.js";

const SUGGESTIONS = [
  "Pick a delivery date for order 18",
  "The lid is chipped. Refund $5 of order 17",
  "My teapot leaks. Refund order 17",
];

export function Chat({ id, openDays }: { id: string; openDays: string[] }) {
  const [draft, setDraft] = useState(EMPTY_DRAFT);
  const chat = useSupportChat(id, (unsent) => setDraft((draft) => (draft.text ? draft : draftOf(unsent))));
  const scroller = useRef<HTMLDivElement>(null);

  useEffect(() => {
    // The column is reversed, so 0 is its end.
    if (chat.isStreaming) scroller.current?.scrollTo({ top: 0 });
  }, [chat.isStreaming]);

  function send({ text, files, messageId }: Draft) {
    void chat.sendMessage(text.trim() ? { text, files, messageId } : { files, messageId });
    setDraft(EMPTY_DRAFT);
  }

  return (
    <main className="chat">
      <div className="scroller" ref={scroller}>
        <div className="log" role="log" aria-busy={chat.isStreaming}>
          <div className="welcome">
            <h2>How can we help?</h2>
            <p className="muted">Ask about an order, a delivery or a refund.</p>
          </div>
          {chat.messages.map((message) =>
            message.role === "user" ? (
              <Question
                key={message.id}
                message={message}
                canEdit={!chat.isBusy}
                onEdit={() => setDraft({ ...draftOf(message), messageId: message.id })}
              />
            ) : (
              <Answer key={message.id} message={message} chat={chat} openDays={openDays} />
            ),
          )}
          <Status chat={chat} />
        </div>
      </div>
      <div className={chat.messages.length > 0 ? "suggestions" : "suggestions all"}>
        {SUGGESTIONS.map((text) => (
          <button key={text} disabled={chat.isBusy} onClick={() => void chat.sendMessage({ text })}>
            {text}
          </button>
        ))}
      </div>
      <Composer draft={draft} chat={chat} onChange={setDraft} onSend={send} />
    </main>
  );
}
