import type { ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "./blocks.js";

/** Whether a reply can be trusted. Only the calls of a `whole` one may run. */
export type ReplyState = "whole" | "cut" | "blocked" | "malformed";

/** What a guardrail did to a reply whose stop reason is `guardrail_intervened`. */
export type GuardrailAction = "masked" | "blocked_input" | "blocked_output";

export type JudgedReply = Partial<Pick<ConverseResponse, "trace" | "usage" | "output">> & {
  stopReason?: string | undefined;
  /** What a trace said before it was dropped. */
  guardrailAction?: GuardrailAction | undefined;
};

const STATES = new Map<string, ReplyState>([
  ["end_turn", "whole"],
  ["tool_use", "whole"],
  ["stop_sequence", "whole"],
  ["guardrail_intervened", "blocked"],
  ["content_filtered", "blocked"],
  ["malformed_model_output", "malformed"],
  ["malformed_tool_use", "malformed"],
]);

/** Like `max_tokens`, a stop reason that is new to us may have cut the reply. */
export function stateOfReply(reply: JudgedReply, maxTokens = Infinity): ReplyState {
  const { stopReason, usage } = reply;
  // The guardrail's stop reason hides the model's own.
  if (guardrailActionOf(reply) === "masked") return (usage?.outputTokens ?? 0) >= maxTokens ? "cut" : "whole";
  return stopReason ? (STATES.get(stopReason) ?? "cut") : "whole";
}

export function guardrailActionOf(reply: JudgedReply): GuardrailAction | undefined {
  const { stopReason, trace, usage, guardrailAction } = reply;
  if (stopReason !== "guardrail_intervened") return undefined;
  if (guardrailAction) return guardrailAction;
  if (isOnlyMasked(trace?.guardrail)) return "masked";
  const wasInput = trace?.guardrail
    ? took(trace.guardrail.inputAssessment, "BLOCKED")
    : usage?.outputTokens === 0;
  return wasInput ? "blocked_input" : "blocked_output";
}

/** Whether it was the input that was blocked, and not the model's answer. */
export function wasInputBlocked(reply: JudgedReply): boolean {
  if (reply.stopReason !== "content_filtered") return guardrailActionOf(reply) === "blocked_input";
  // An empty reply can count a few tokens all the same.
  return reply.usage?.outputTokens === 0 || blocksOf(reply.output?.message).length === 0;
}

/** Whether a guardrail masked something and blocked nothing. */
export function isOnlyMasked(assessments: unknown): boolean {
  return took(assessments, "ANONYMIZED") && !took(assessments, "BLOCKED");
}

/** Every policy reports with this field. Text in the trace cannot pose as it, since its quotes are escaped. */
function took(assessments: unknown, action: string): boolean {
  return JSON.stringify(assessments ?? null).includes(`"action":"${action}"`);
}
