// All text goes in as React children, so text that looks like HTML stays text.
import type { FileUIPart } from "ai";
import { hasFailed } from "../chat-state/outbox.js";
import type { Outgoing } from "../chat-state/state.js";
import type { SupportChat } from "../chat-state/use-support-chat.js";
import type { ChatMessage } from "../types.js";
import { FAILURES } from "./status.js";
import { ToolCard } from "./tool-card.js";
import { useFurthest } from "./use-furthest.js";

interface Props {
  message: ChatMessage;
  chat: SupportChat;
}

export function Question({ message, chat: { store, state, activity } }: Props) {
  const canEdit = !state.edit && activity !== "working" && activity !== "withManager";
  return (
    <article className="question" aria-label="You">
      <button className="quiet" disabled={!canEdit} onClick={() => void store.startEdit(message)}>
        Edit
      </button>
      <Bubble parts={message.parts} />
    </article>
  );
}

export function Answer({ message, chat, openDays }: Props & { openDays: string[] }) {
  const { parts } = useFurthest(message);
  const isNewest = message.id === chat.messages.at(-1)?.id;
  const state = isNewest ? message.metadata?.state : undefined;
  return (
    <article className="answer" aria-label="Support">
      {parts.map((part, index) => {
        if (part.type === "text") return <p key={index}>{part.text}</p>;
        if (part.type === "steering-message") {
          return (
            <article key={part.id} className="question" aria-label="You">
              <Bubble parts={part.parts} />
            </article>
          );
        }
        if (!("toolCallId" in part)) return null;
        return <ToolCard key={part.toolCallId} part={part} state={state} chat={chat} openDays={openDays} />;
      })}
    </article>
  );
}

interface UnconfirmedProps {
  outgoing: Outgoing;
  chat: SupportChat;
  onLeave: () => void;
}

/** A message that the server has not been seen to have. */
export function Unconfirmed({ outgoing, chat, onLeave }: UnconfirmedProps) {
  const { session, store, state, messages, activity } = chat;
  const isEdit = messages.some(({ id }) => id === outgoing.id);
  return (
    <article className="unconfirmed" aria-label="You">
      <div className="bubble">
        {outgoing.files.map(({ id, filename }) => (
          <p key={id} className="file">
            {filename}
          </p>
        ))}
        {outgoing.text && <p>{outgoing.text}</p>}
      </div>
      {hasFailed(outgoing) ? (
        <>
          <p className="problem">
            {activity === "withManager" && outgoing.status === "conflict"
              ? "Not sent. You can send it once the manager has decided."
              : FAILURES[outgoing.status]}
          </p>
          <div className="actions" onClickCapture={onLeave}>
            {/* During an edit, Cancel would throw this text away with it. */}
            <button disabled={!!state.edit} onClick={() => store.takeBack(outgoing, isEdit)}>
              Rewrite
            </button>
            <button onClick={() => session.sendAgain(outgoing)}>Send again</button>
          </div>
        </>
      ) : (
        <p className="muted">Not read yet</p>
      )}
    </article>
  );
}

function Bubble({ parts }: Pick<ChatMessage, "parts">) {
  return (
    <div className="bubble">
      {parts.map((part, index) => {
        if (part.type === "file") return <SentFile key={index} file={part} />;
        return part.type === "text" && <p key={index}>{part.text}</p>;
      })}
    </div>
  );
}

function SentFile({ file }: { file: FileUIPart }) {
  const name = file.filename ?? "Attachment";
  return file.url.startsWith("data:image/") ? (
    <img src={file.url} alt={name} />
  ) : (
    <p className="file">{name}</p>
  );
}
