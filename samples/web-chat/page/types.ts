import type { ChatMessageOf, ChatMetadata } from "converse-tools/ai-sdk";
import type { shopTools } from "../server/tools.js";

export type ChatMessage = ChatMessageOf<ReturnType<typeof shopTools>>;
export type AnswerState = ChatMetadata["state"];
export type ToolPart = Extract<ChatMessage["parts"][number], { toolCallId: string }>;
export type PartOf<Name extends string> = Extract<ToolPart, { type: `tool-${Name}` }>;
