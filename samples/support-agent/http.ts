// What callers may send, and all that they are told.
import { ConversationError, type ConversationErrorCode, type ConversationResult } from "converse-tools";
import { z } from "zod";

export interface User {
  id: string;
  isManager: boolean;
}

export interface Reply {
  statusCode: number;
  body: object;
}

export const JSON_HEADERS = { "content-type": "application/json", "cache-control": "no-store" };
export const SSE_HEADERS = { "content-type": "text/event-stream", "cache-control": "no-store" };

const id = z.string().regex(/^[\w-]{1,64}$/);

/** The client names each message with a `promptId`, so that sending it again never asks twice. */
export const ChatBody = z.object({
  conversationId: id,
  promptId: id.optional(),
  message: z.string().trim().min(1).max(4000).optional(),
});

export const ApproveBody = z.object({
  customerId: z.string().min(1).max(256),
  conversationId: id,
  decisions: z
    .record(z.string(), z.object({ approved: z.boolean(), reason: z.string().max(500).optional() }))
    .refine((decisions) => Object.keys(decisions).length > 0),
});

export const STATUS_OF_RESULT: Record<ConversationResult["status"], number> = {
  done: 200,
  blocked: 200,
  stopped: 200,
  needs_approval: 202,
  needs_results: 202,
  max_tokens: 502,
  cancelled: 200,
  max_steps: 503,
  token_budget: 503,
  deadline: 504,
};

const STATUS_OF_ERROR: Record<ConversationErrorCode, number> = {
  invalid_request: 400,
  conflict: 409,
  context_overflow: 413,
  throttled: 429,
  // It is this service's role that was denied, not the caller.
  access_denied: 500,
  internal: 500,
  incomplete_input: 422,
  invalid_output: 502,
  aborted: 503,
  unavailable: 503,
};

export class Refusal extends Error {
  constructor(
    readonly statusCode: number,
    code: string,
  ) {
    super(code);
  }
}

export function parseBody<Body>(schema: z.ZodType<Body>, text: string): Body {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    throw new Refusal(400, "bad_request");
  }
}

/** The caller gets a code. The detail goes to the log. */
export function failureReply(error: unknown, log: (error: unknown) => void): Reply {
  if (error instanceof Refusal) return { statusCode: error.statusCode, body: { error: error.message } };
  log(error);
  const code = error instanceof ConversationError ? error.code : "internal";
  return { statusCode: STATUS_OF_ERROR[code], body: { error: code } };
}
