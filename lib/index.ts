export { runTools } from "./tools/run-tools.js";
export { createToolbox } from "./tools/toolbox.js";
export type * from "./tools/toolbox.js";
export { defineTool } from "./tools/define-tool.js";
export type {
  ExternalToolDefinition,
  Tool,
  ToolDefinition,
  ToolDescription,
  ToolInput,
} from "./tools/define-tool.js";
export type * from "./tools/remembered.js";
export type * from "./tools/signatures.js";
export { toolsFrom } from "./tools/tools-from.js";
export { toolContent, type ToolContent } from "./tools/results/fit-blocks.js";
export type { CallResult } from "./tools/results/results.js";
export type * from "./tools/types.js";
export type {
  FromJsonSchema,
  InlineSchema,
  Schema,
  StandardSchema,
  Validated,
} from "./tools/schemas/types.js";

export { runConversation, streamConversation } from "./run/run-conversation.js";
export type * from "./run/run-conversation.js";
export type * from "./run/options.js";
export type { ConversationResult, Ending, ToolResultEvent } from "./run/result.js";
export type { ConversationEvent, PartialOutput } from "./run/events.js";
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
} from "./run/hooks.js";
export type { ResponseFields } from "./run/tally.js";

export { agentTool, type AgentTool, type AgentToolOptions } from "./run/agent-tool.js";
export { pageResults } from "./run/middleware/page-results.js";
export { trimHistory } from "./run/middleware/trim-history.js";

export { memoryStore } from "./journal/store.js";
export type * from "./journal/store.js";
export {
  importMessages,
  loadConversation,
  loadMessages,
  loadRevision,
  loadTranscript,
} from "./journal/reading.js";
export type * from "./journal/reading.js";
export type { Page } from "./journal/pages.js";
export { followConversation, type Follower } from "./journal/follower.js";
export { steer, stopRun } from "./journal/inbox.js";
export type { ConversationStatus, Exchange, SteeringMessage, Transcript } from "./history/transcript.js";
export type { TranscriptCall } from "./history/transcript-call.js";

export { createClient, type ClientConfig } from "./bedrock/client/client.js";
export { collectReply, type CollectReplyOptions, type StreamEvents } from "./bedrock/wire/collect-reply.js";
export type { AssumeRoleParams } from "./bedrock/client/assume-role.js";
export type { CacheOption } from "./bedrock/cache-points.js";
export type { RetryPolicy } from "./support/retries.js";
export type { Retry } from "./bedrock/call-model.js";
export type { ModelFamily } from "./bedrock/families/families.js";
export type { Delta } from "./bedrock/wire/reply-assembler.js";
export type { Timeouts } from "./bedrock/wire/send.js";

export { repairMessages, type Repair } from "./history/repair/repair.js";
export { parseMessages, stringifyMessages, type Stored } from "./support/json/stored-form.js";
export { ConversationError } from "./support/errors/conversation-error.js";
export type { ConversationErrorCode, ConversationErrorDetails } from "./support/errors/conversation-error.js";
export {
  notRun,
  outcomeOf,
  outcomeUnknown,
  resultLost,
  ToolFailure,
  type ToolOutcome,
} from "./support/errors/tool-failure.js";
export type {
  Approval,
  Decision,
  Decisions,
  ExternalOutcome,
  PendingCall,
} from "./support/converse/decisions.js";
export type { Citation } from "./support/converse/citations.js";
export type { ToolResultPart } from "./support/converse/blocks.js";
export type { GuardrailAction, ReplyState } from "./support/converse/stop-reasons.js";
export type { Warning, WarningCode } from "./support/converse/warnings.js";
export type { Usage } from "./support/converse/usage.js";
