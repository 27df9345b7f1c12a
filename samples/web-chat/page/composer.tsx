import { convertFileListToFileUIParts, type FileUIPart } from "ai";
import { useEffect, useRef, useState, type KeyboardEvent, type SyntheticEvent } from "react";
import type { ChatMessage } from "./types.js";
import type { SupportChat } from "./use-support-chat.js";

const MAX_FILE_BYTES = 3_000_000;
const FILE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf", "text/plain"];

export interface Draft {
  text: string;
  files: FileUIPart[];
  /** The message that this one replaces. */
  messageId?: string;
}

export const EMPTY_DRAFT: Draft = { text: "", files: [] };

export function draftOf({ parts }: ChatMessage): Draft {
  const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
  return { text, files: parts.filter((part) => part.type === "file") };
}

interface Props {
  draft: Draft;
  chat: SupportChat;
  onChange: (change: (draft: Draft) => Draft) => void;
  onSend: (draft: Draft) => void;
}

export function Composer({ draft, chat, onChange, onSend }: Props) {
  const [isFileRefused, setFileRefused] = useState(false);
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const canSend = !chat.isBusy && (draft.text.trim() !== "" || draft.files.length > 0);
  const change = (fields: Partial<Draft>) => onChange((draft) => ({ ...draft, ...fields }));

  useEffect(() => {
    if (draft.messageId) box.current?.focus();
  }, [draft.messageId]);

  function submit(event: SyntheticEvent) {
    event.preventDefault();
    setFileRefused(false);
    if (canSend) onSend(draft);
  }

  function submitOnEnter(event: KeyboardEvent) {
    if (event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing) submit(event);
  }

  async function attach(input: HTMLInputElement) {
    const file = input.files?.[0];
    if (!input.files || !file) return;
    const isUsable = FILE_TYPES.includes(file.type) && file.size > 0 && file.size <= MAX_FILE_BYTES;
    setFileRefused(!isUsable);
    if (isUsable) change({ files: await convertFileListToFileUIParts(input.files) });
    input.value = "";
  }

  return (
    <form className="composer" onSubmit={submit}>
      {isFileRefused && <p className="problem">Attach an image, a PDF or a text file of up to 3 MB.</p>}
      {draft.messageId && (
        <p className="row muted">
          Editing. This replaces the message and all after it.
          <button type="button" className="quiet" onClick={() => onChange(() => EMPTY_DRAFT)}>
            Cancel
          </button>
        </p>
      )}
      {draft.files.length > 0 && (
        <p className="row muted">
          {draft.files[0]?.filename ?? "Attachment"}
          <button type="button" className="quiet" onClick={() => change({ files: [] })}>
            Remove
          </button>
        </p>
      )}
      <div className="field">
        <input
          ref={picker}
          hidden
          type="file"
          accept={FILE_TYPES.join()}
          onChange={({ target }) => void attach(target)}
        />
        <button
          type="button"
          className="attach"
          aria-label="Attach a file"
          onClick={() => picker.current?.click()}
        >
          +
        </button>
        <textarea
          ref={box}
          rows={1}
          aria-label="Message"
          placeholder="Write a message"
          value={draft.text}
          onChange={({ target }) => change({ text: target.value })}
          onKeyDown={submitOnEnter}
        />
        {chat.isStreaming ? (
          <button key="stop" type="button" onClick={() => void chat.stop()}>
            Stop
          </button>
        ) : (
          <button key="send" className="primary" disabled={!canSend}>
            Send
          </button>
        )}
      </div>
    </form>
  );
}
