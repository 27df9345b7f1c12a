import { useEffect, useRef } from "react";
import { isAmong } from "../chat-state/outbox.js";
import { useSupportChat } from "../chat-state/use-support-chat.js";
import { Composer } from "./composer.js";
import { Answer, Question, Unconfirmed } from "./messages.js";
import { Status } from "./status.js";

const SUGGESTIONS = [
  "Pick a delivery date for order 18",
  "The lid is chipped. Refund $5 of order 17",
  "My teapot leaks. Refund order 17",
];

export function Chat({ id, openDays }: { id: string; openDays: string[] }) {
  const chat = useSupportChat(id);
  const { session, state, messages, activity } = chat;
  const scroller = useRef<HTMLDivElement>(null);
  const unconfirmed = state.outbox.filter((outgoing) => !isAmong(messages, outgoing));
  const newestSent = state.outbox.at(-1)?.id;

  useEffect(() => {
    // The column is reversed, so 0 is its end.
    if (newestSent) scroller.current?.scrollTo({ top: 0 });
  }, [newestSent]);

  /** For a button that is about to go, which would drop the focus at the top of the page. */
  const keepFocus = () => scroller.current?.focus({ preventScroll: true });

  return (
    <main className="chat">
      <div className="scroller" ref={scroller} tabIndex={-1}>
        <div className="thread">
          {state.hasOlder ? (
            <button className="older" onClick={() => void session.loadOlder()} onClickCapture={keepFocus}>
              Show older messages
            </button>
          ) : (
            <div className="welcome">
              <h2>How can we help?</h2>
              <p className="muted">Ask about an order, a delivery or a refund.</p>
            </div>
          )}
          <div className="log" role="log" aria-busy={activity === "working"}>
            {messages.map((message) =>
              message.role === "user" ? (
                <Question key={message.id} message={message} chat={chat} />
              ) : (
                <Answer key={message.id} message={message} chat={chat} openDays={openDays} />
              ),
            )}
            {unconfirmed.map((outgoing) => (
              <Unconfirmed key={outgoing.id} outgoing={outgoing} chat={chat} onLeave={keepFocus} />
            ))}
          </div>
          {activity === "idle" && unconfirmed.length === 0 && (
            <div className="suggestions" onClickCapture={keepFocus}>
              {SUGGESTIONS.map((text) => (
                <button key={text} onClick={() => session.send(text)}>
                  {text}
                </button>
              ))}
            </div>
          )}
        </div>
      </div>
      <Status chat={chat} />
      <Composer chat={chat} />
    </main>
  );
}
