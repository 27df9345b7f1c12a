// The one line above the box: what is going on, or what went wrong.
import { newestQuestionId, type Action, type Activity, type Failure } from "../chat-state/state.js";
import type { SupportChat } from "../chat-state/use-support-chat.js";
import type { AnswerState } from "../types.js";
import { focusContainer } from "./focus.js";

interface Line {
  text?: string;
  tone?: "problem" | "working";
  button?: { label: string; action: Action };
}

const ACTIVITIES: Record<Exclude<Activity, "idle">, Line> = {
  loading: { text: "Loading…", tone: "working" },
  offline: { text: "We cannot reach the shop. Trying again…", tone: "problem" },
  working: { text: "Working on it…", tone: "working" },
  withManager: { text: "A manager is deciding. You can leave and come back.", tone: "working" },
  customersTurn: { text: "Choose above, or write something else." },
};

const ENDINGS: Partial<Record<AnswerState, string>> = {
  unfinished: "This answer was not finished.",
  paused: "This answer was not finished.",
  cut: "This answer was cut short.",
  blocked: "We cannot help with that here.",
};

export const FAILURES: Record<Failure, string> = {
  unreachable: "Not sent, as far as we can tell. It is safe to send again.",
  conflict: "Not sent. The chat had moved on, so look at it again first.",
  refused: "Not sent. The shop did not take it.",
};

function lineOf({ state: { attempt }, messages, activity }: SupportChat): Line {
  if (attempt?.failure) {
    // After a conflict, the same request would only meet it again.
    const button =
      attempt.failure === "conflict" ? regenerate() : { label: "Send again", action: attempt.action };
    return { text: FAILURES[attempt.failure], tone: "problem", button };
  }
  if (attempt?.action.kind === "stop" && activity === "working")
    return { text: "Stopping…", tone: "working" };
  if (activity !== "idle") return ACTIVITIES[activity];
  const ending = messages.at(-1)?.metadata?.state;
  return { text: ending && ENDINGS[ending], button: regenerate() };

  function regenerate(): Line["button"] {
    const promptId = newestQuestionId(messages);
    return promptId && activity === "idle"
      ? { label: "Regenerate", action: { kind: "regenerate", promptId } }
      : undefined;
  }
}

export function Status({ chat }: { chat: SupportChat }) {
  const { text, tone, button } = lineOf(chat);
  return (
    <div className="status" tabIndex={-1} onClickCapture={focusContainer}>
      <p role="status" className={tone}>
        {text}
      </p>
      {button && (
        <button className="quiet" onClick={() => void chat.session.act(button.action)}>
          {button.label}
        </button>
      )}
    </div>
  );
}
