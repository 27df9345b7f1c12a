import type { DurableContext, Duration } from "@aws/durable-execution-sdk-js";
import {
  runConversation,
  type ConversationOptions,
  type ConversationResult,
  type OutputOf,
  type PendingCall,
  type Schema,
  type WithContext,
} from "../index.js";
import { checkpointsOn } from "./durable/checkpoints.js";

export interface DurableOptions<Context, Output extends Schema | undefined> extends Omit<
  ConversationOptions<Context, Output>,
  "store" | "conversationId" | "deadline" | "checkpoints" | "promptId" | "regenerate" | "replace"
> {
  /**
   * Tells someone what waits. They answer with `SendDurableExecutionCallbackSuccess`, whose result is JSON: decisions
   * by `toolUseId`, or one `{ approved, reason? }` for all. Without it, the run pauses.
   */
  onApproval?: (pending: PendingCall[], callbackId: string) => unknown;
  /** No answer in this time counts as a refusal. Default: one day. */
  approvalTimeout?: Duration;
}

/** `runConversation` on Lambda durable functions: each model call and tool call is a checkpointed step. */
export function runDurableConversation<
  Context = unknown,
  const Output extends Schema | undefined = undefined,
>(
  durable: DurableContext,
  options: WithContext<DurableOptions<Context, Output>, Context>,
): Promise<ConversationResult<OutputOf<Output>>>;
export function runDurableConversation(
  durable: DurableContext,
  { onApproval, approvalTimeout = { days: 1 }, ...options }: DurableOptions<unknown, Schema | undefined>,
): Promise<ConversationResult> {
  return runConversation({
    ...options,
    checkpoints: checkpointsOn(durable, { onApproval, approvalTimeout }),
  });
}
