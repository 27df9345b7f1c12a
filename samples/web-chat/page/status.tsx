// The line under the newest message: what is going on, or what went wrong.
import type { AnswerState } from "./types.js";
import type { SupportChat } from "./use-support-chat.js";

const ENDINGS: Partial<Record<AnswerState, string>> = {
  unfinished: "This answer was not finished.",
  cut: "This answer was cut short.",
  blocked: "We cannot help with that here.",
};

/** A run's error has its code as its message. */
function explain({ message }: Error): string {
  if (message === "conflict") return "We were still working on your last request, so that was not sent.";
  return "Something went wrong. Please try again.";
}

export function Status({ chat }: { chat: SupportChat }) {
  const { state, error } = chat;
  return (
    <div className="status" role="status">
      {error && <p className="problem">{explain(error)}</p>}
      {chat.isOffline && <p className="problem">We cannot reach the shop. Trying again…</p>}
      {state === "running" && <p className="working">Working on it…</p>}
      {chat.waitsForManager && <p className="working">A manager is deciding. You can leave and come back.</p>}
      {state && ENDINGS[state] && <p>{ENDINGS[state]}</p>}
      {state && state !== "paused" && !chat.isBusy && (
        <button className="quiet" onClick={() => void chat.regenerate()}>
          Regenerate
        </button>
      )}
    </div>
  );
}
