import { useState } from "react";
import { textOf } from "../chat-state/state.js";
import type { ChatMessage } from "../types.js";

/** A run saves its text only once a second, so a resumed answer can be behind the page. This keeps it from shrinking. */
export function useFurthest(answer: ChatMessage): ChatMessage {
  const [shown, setShown] = useState(answer);
  if (answer === shown) return shown;
  const areRunning = [answer, shown].every(({ metadata }) => metadata?.state === "running");
  const [text, shownText] = [textOf(answer), textOf(shown)];
  if (areRunning && text.length < shownText.length && shownText.startsWith(text)) return shown;
  setShown(answer);
  return answer;
}
