// All text goes in as React children, so text that looks like HTML stays text.
import { isStaticToolUIPart, type FileUIPart } from "ai";
import { ToolCard } from "./tool-card.js";
import type { ChatMessage } from "./types.js";
import type { SupportChat } from "./use-support-chat.js";

interface QuestionProps {
  message: ChatMessage;
  canEdit: boolean;
  onEdit: () => void;
}

export function Question({ message, canEdit, onEdit }: QuestionProps) {
  return (
    <article className="question" aria-label="You">
      <button className="quiet" disabled={!canEdit} onClick={onEdit}>
        Edit
      </button>
      <div className="bubble">
        {message.parts.map((part, index) => {
          if (part.type === "file") return <Attachment key={index} file={part} />;
          return part.type === "text" && <p key={index}>{part.text}</p>;
        })}
      </div>
    </article>
  );
}

function Attachment({ file }: { file: FileUIPart }) {
  const name = file.filename ?? "Attachment";
  return file.url.startsWith("data:image/") ? (
    <img src={file.url} alt={name} />
  ) : (
    <p className="file">{name}</p>
  );
}

interface AnswerProps {
  message: ChatMessage;
  chat: SupportChat;
  openDays: string[];
}

export function Answer({ message, chat, openDays }: AnswerProps) {
  const state = message.id === chat.messages.at(-1)?.id ? chat.state : undefined;
  return (
    <article className="answer" aria-label="Support">
      {message.parts.map((part, index) => {
        if (part.type === "text") return <p key={index}>{part.text}</p>;
        if (!isStaticToolUIPart(part)) return null;
        return <ToolCard key={part.toolCallId} part={part} state={state} chat={chat} openDays={openDays} />;
      })}
    </article>
  );
}
