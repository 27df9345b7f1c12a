import { useEffect, useRef, useState, type KeyboardEvent, type SyntheticEvent } from "react";
import { isEmpty, newestQuestionId } from "../chat-state/state.js";
import type { SupportChat } from "../chat-state/use-support-chat.js";
import { attachFiles, FILE_TYPES } from "./attach-files.js";

/** The server's limit. `maxLength` would cut a paste in silence. */
const MAX_TEXT_CHARS = 10_000;

export function Composer({ chat: { session, store, state, messages, activity } }: { chat: SupportChat }) {
  const [fileProblems, setFileProblems] = useState<string[]>([]);
  const textarea = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const box = state.edit ?? state.draft;
  const isTooLong = box.text.length > MAX_TEXT_CHARS;
  const canSend = !isEmpty(box) && !isTooLong && activity !== "withManager";
  const runningId =
    activity === "working" && messages.at(-1)?.metadata?.state === "running" && newestQuestionId(messages);
  const focus = () => textarea.current?.focus();

  useEffect(() => {
    if (state.edit) focus();
  }, [state.edit?.id]);

  function submit(event: SyntheticEvent) {
    event.preventDefault();
    if (!canSend) return;
    setFileProblems([]);
    session.send();
    focus();
  }

  function submitOnEnter(event: KeyboardEvent) {
    if (event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing) submit(event);
  }

  async function attach(input: HTMLInputElement) {
    const files = [...(input.files ?? [])];
    input.value = "";
    setFileProblems(await attachFiles(store, files));
  }

  return (
    <form className="composer" onSubmit={submit}>
      <div role="alert" className="problem">
        {fileProblems.map((problem, index) => (
          <p key={index}>{problem}</p>
        ))}
        {isTooLong && <p>A message can have {MAX_TEXT_CHARS.toLocaleString("en-US")} characters at most.</p>}
      </div>
      {state.edit && (
        <p className="row muted">
          Editing. This replaces the message and all after it, but undoes no refund.
          <button type="button" className="quiet" onClickCapture={focus} onClick={() => store.cancelEdit()}>
            Cancel
          </button>
        </p>
      )}
      <div className="files" onClickCapture={focus}>
        {box.files.map(({ id, filename }) => (
          <button
            key={id}
            type="button"
            aria-label={`Remove ${filename}`}
            onClick={() => store.write({ files: box.files.filter((file) => file.id !== id) })}
          >
            {filename} ×
          </button>
        ))}
      </div>
      <div className="field">
        <input
          ref={picker}
          hidden
          multiple
          type="file"
          accept={FILE_TYPES.join()}
          onChange={({ target }) => void attach(target)}
        />
        <button
          type="button"
          className="attach"
          aria-label="Attach files"
          onClick={() => picker.current?.click()}
        >
          +
        </button>
        <textarea
          ref={textarea}
          rows={1}
          aria-label="Message"
          placeholder={runningId ? "Add more" : "Write a message"}
          value={box.text}
          onChange={({ target }) => store.write({ text: target.value })}
          onKeyDown={submitOnEnter}
        />
        {/* Beside Send and not in its place, where the second half of a double click would land. */}
        {runningId && (
          <button
            type="button"
            onClickCapture={focus}
            onClick={() => void session.act({ kind: "stop", promptId: runningId })}
          >
            Stop
          </button>
        )}
        <button className="primary" disabled={!canSend}>
          Send
        </button>
      </div>
    </form>
  );
}
