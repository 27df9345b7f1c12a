export { runTools } from "./tools/run-tools.js";
export {
  createToolbox,
  type ContextOf,
  type OptionalContext,
  type Toolbox,
  type ToolboxFor,
  type ToolboxOf,
} from "./tools/toolbox.js";
export { defineTool } from "./tools/define-tool.js";
export type {
  ExternalToolDefinition,
  Tool,
  ToolDefinition,
  ToolDescription,
  ToolInput,
} from "./tools/define-tool.js";
export { toolsFrom } from "./tools/tools-from.js";
export { toolContent, type ToolContent } from "./tools/tool-content.js";
export type { CallResult } from "./tools/results.js";
export type {
  FailedCall,
  OptionsArgument,
  Reply,
  RunTool,
  RunToolsOptions,
  ToolCall,
  ToolCallContext,
  ToolListing,
  WithContext,
} from "./tools/types.js";
export type {
  FromJsonSchema,
  InlineSchema,
  Schema,
  StandardSchema,
  Validated,
} from "./tools/schemas/types.js";

export { runConversation, type OutputOf } from "./conversation/run-conversation.js";
export { streamConversation, type ConversationStream } from "./conversation/stream-conversation.js";
export type {
  AnyOptions,
  ConversationOptions,
  FallbackModel,
  FinishedStep,
  Middleware,
} from "./conversation/options.js";
export type { ConversationResult, Ending, ToolResultEvent } from "./conversation/result.js";
export type { ConversationEvent, PartialOutput } from "./conversation/events.js";
export type {
  Checkpoints,
  ModelOutcome,
  ModelResponse,
  Next,
  Plan,
  Review,
  RunHandle,
  StepHooks,
  StepToolCall,
} from "./conversation/hooks.js";
export type { ResponseFields } from "./conversation/tally.js";
export type { Deadline } from "./conversation/lifetime.js";

export { pageResults } from "./middleware/page-results.js";
export { trimHistory } from "./middleware/trim-history.js";

export { memoryStore } from "./stores/memory-store.js";
export { importMessages, loadConversation, loadMessages } from "./stores/read-and-import.js";
export type { StoredConversation, StoredPrompt } from "./stores/read-and-import.js";
export { loadTranscript, type Exchange, type Transcript, type TranscriptCall } from "./stores/transcript.js";
export type { ConversationStore, DeletableStore, StoreEntry } from "./stores/store.js";

export { createClient, type ClientConfig } from "./bedrock/client.js";
export { collectReply, type CollectReplyOptions, type StreamEvents } from "./bedrock/collect-reply.js";
export type { AssumeRoleParams } from "./bedrock/assume-role.js";
export type { CacheOption } from "./bedrock/cache-points.js";
export type { RetryPolicy } from "./support/retries.js";
export type { Retry } from "./bedrock/call-model.js";
export type { ModelFamily } from "./bedrock/families.js";
export type { Delta } from "./bedrock/reply-assembler.js";
export type { Timeouts } from "./bedrock/send.js";

export { repairMessages, type Repair } from "./messages/repair.js";
export { parseMessages, stringifyMessages, type Stored } from "./messages/stored-form.js";
export { ConversationError } from "./messages/conversation-error.js";
export type { ConversationErrorCode, ConversationErrorDetails } from "./messages/conversation-error.js";
export {
  notRun,
  outcomeOf,
  outcomeUnknown,
  resultLost,
  ToolFailure,
  type ToolOutcome,
} from "./messages/tool-failure.js";
export type { Approval, Decision, Decisions, ExternalOutcome, PendingCall } from "./messages/pauses.js";
export type { Citation } from "./messages/citations.js";
export type { ToolResultPart } from "./messages/blocks.js";
export type { GuardrailAction, ReplyState } from "./messages/stop-reasons.js";
export type { Warning, WarningCode } from "./messages/warnings.js";
export type { Usage } from "./messages/usage.js";
