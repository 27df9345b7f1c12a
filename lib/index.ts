export { runTools } from "./tools/run-tools.js";
export { defineTool, type Tool, type ToolDefinition, type ToolInput } from "./tools/define-tool.js";
export { createToolbox, type Toolbox } from "./tools/toolbox.js";
export { toolContent, type ToolContent } from "./tools/tool-content.js";
export type { Reply, RunTool, RunToolsOptions, ToolCall, ToolCallContext } from "./tools/types.js";
export type { Schema, StandardSchema, Validated } from "./tools/schemas/types.js";

export { runConversation, type OutputOf } from "./conversation/run-conversation.js";
export { streamConversation } from "./conversation/stream-conversation.js";
export { trimHistory } from "./conversation/trim-history.js";
export { memoryStore } from "./conversation/memory-store.js";
export { loadMessages } from "./conversation/log.js";
export type { ConversationOptions } from "./conversation/options.js";
export type { ConversationResult } from "./conversation/result.js";
export type { ConversationEvent } from "./conversation/events.js";
export type { Middleware, StepToolCall } from "./conversation/middleware.js";
export type { Decision, Decisions, PendingCall, Review } from "./conversation/approval.js";
export type { ConversationStore, DeletableStore, StoreEntry } from "./conversation/store.js";

export { createClient, type ClientConfig } from "./bedrock/client.js";
export type { ModelFamily } from "./bedrock/families.js";

export { repairMessages, type Repair } from "./messages/repair.js";
export { parseMessages, stringifyMessages } from "./messages/stored-form.js";
export { ConversationError, type ConversationErrorCode } from "./messages/conversation-error.js";
export {
  notRun,
  outcomeOf,
  outcomeUnknown,
  resultLost,
  ToolFailure,
  type ToolOutcome,
} from "./messages/tool-failure.js";
export type { ToolResultPart } from "./messages/blocks.js";
export type { Usage } from "./messages/usage.js";
