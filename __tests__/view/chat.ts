import { memoryStore, runConversation } from "converse-tools";
import { startChat, TOO_LONG } from "../bedrock/refusals/chat.js";

export const HOUR_MS = 3_600_000;

/** Each row gives the options that keep one conversation's history. */
export const BOTH_HISTORIES = [
  ["with no store", () => ({})],
  ["with a store", () => stored()],
];

export const stored = () => ({ store: memoryStore(), conversationId: "c" });
export const accept = () => undefined;
export const sent = ({ messages }) => JSON.stringify(messages);
export const contextOf = (chars) => (request) => sent(request).length > chars && TOO_LONG;
export const chatWith = (settings, refuse = accept) => startChat(runConversation, refuse, settings);
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
