// Events cannot draw everything as a reload does. A snapshot can, but it repeats the whole chat, so only a small one gets it.
import { storedSizeOf } from "../../support/json/stored-form.js";
import type { LoadNewest } from "../chat/encoder.js";
import { toMessages } from "./messages.js";

const MAX_MESSAGES = 200;
const MAX_BYTES = 64_000;
/** How many exchanges of other tabs a page may have missed. */
const MAX_MISSED = 5;

/** Has the client remove the activities that stand for discarded messages, and keep any others. */
const METADATA = { "@ag-ui/client": { authoritativeActivityTypes: ["discarded"] } };

/** The ids of the posted questions, unless the post is too large for a snapshot. */
export function questionsIfSmall(messages: Record<string, unknown>[]): unknown[] | undefined {
  if (messages.length > MAX_MESSAGES) return undefined;
  const questions = messages.filter(({ role }) => role === "user");
  const sizeOf = (content: unknown) =>
    typeof content === "string" ? content.length : Array.isArray(content) ? MAX_BYTES : 0;
  const size = messages.reduce((sum, { content }) => sum + sizeOf(content), 0);
  return size < MAX_BYTES ? questions.map(({ id }) => id) : undefined;
}

/** The events that leave the page with the stored chat. There are none if it is large, or if the post had only its end. */
export async function snapshotsFor(
  smallChat: unknown[] | undefined,
  loadNewest: LoadNewest,
): Promise<object[]> {
  if (!smallChat) return [];
  const most = smallChat.length + MAX_MISSED;
  const exchanges = await loadNewest(most + 1).catch(() => []);
  const isFromStart = exchanges.findIndex(({ promptId }) => promptId === smallChat[0]) <= 0;
  if (
    !isFromStart ||
    exchanges.length === 0 ||
    exchanges.length > most ||
    storedSizeOf(exchanges) > MAX_BYTES
  )
    return [];

  const messages = exchanges.flatMap(toMessages);
  // A snapshot never moves a message, so the page is emptied first. Only one with reasoning removes reasoning.
  const hasReasoning = messages.some(({ role }) => role === "reasoning");
  const empty = hasReasoning ? [{ id: "none", role: "reasoning", content: "" }] : [];
  return [empty, messages].map((list) => ({ type: "MESSAGES_SNAPSHOT", messages: list, metadata: METADATA }));
}
