import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { sumUsage, type Usage } from "../converse/usage.js";

export type ConversationErrorCode =
  | "aborted"
  | "throttled"
  | "unavailable"
  | "invalid_request"
  | "access_denied"
  | "context_overflow"
  | "invalid_output"
  | "incomplete_input"
  | "conflict"
  | "internal";

export interface ConversationErrorDetails {
  cause?: unknown;
  usage?: Usage;
  usageByModel?: Record<string, Usage>;
  unreportedUsage?: Usage;
  toolsRun?: string[];
  messages?: Message[];
  partialText?: string;
  requestId?: string;
  blamesContent?: boolean;
}

/** Why a run failed, with the work that it had finished. */
export class ConversationError extends Error {
  override readonly name = "ConversationError";
  readonly code: ConversationErrorCode;
  readonly usage: Usage;
  /** The same, by model id. */
  readonly usageByModel: Record<string, Usage>;
  /** An estimate for model calls that are billed, but were stopped or broke off before Bedrock said for how much. */
  readonly unreportedUsage: Usage;
  /** The name of each call that the failed run had started. Absent unless the error ended a run. */
  readonly toolsRun: string[] | undefined;
  /** AWS's id for the failed request, where there was one. */
  readonly requestId: string | undefined;
  /** Bedrock refused the messages, for their length or for what they hold, and not a setting or the access. */
  readonly blamesContent: boolean;
  readonly #messages: Message[];
  readonly #partialText: string | undefined;

  constructor(code: ConversationErrorCode, message: string, details: ConversationErrorDetails = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.code = code;
    this.usage = details.usage ?? sumUsage();
    this.usageByModel = details.usageByModel ?? {};
    this.unreportedUsage = details.unreportedUsage ?? sumUsage();
    this.toolsRun = details.toolsRun;
    this.requestId = details.requestId;
    this.blamesContent = details.blamesContent ?? false;
    this.#messages = details.messages ?? [];
    this.#partialText = details.partialText;
  }

  /** The history to go on from. It is a getter so that logging the error prints no conversation. */
  get messages(): Message[] {
    return this.#messages;
  }

  /** The text so far of a streamed reply that broke off. It is not in `messages`. */
  get partialText(): string | undefined {
    return this.#partialText;
  }
}

export const GO_ON =
  "To go on, call again: with the same options if there is a store, or else with this error's `messages`.";

export function invalidRequest(message: string, cause?: unknown): ConversationError {
  return new ConversationError("invalid_request", message, { cause });
}

export function abortedBy(cause: unknown, usage?: Usage): ConversationError {
  const message = `The run was cancelled. ${GO_ON}`;
  return new ConversationError("aborted", message, { cause, usage });
}
