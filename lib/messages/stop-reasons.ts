import type { ConverseResponse } from "@aws-sdk/client-bedrock-runtime";

/** Whether a reply can be trusted. Only the calls of a `whole` one may run. */
export type ReplyState = "whole" | "cut" | "blocked" | "malformed";

export type JudgedReply = Partial<Pick<ConverseResponse, "trace" | "usage">> & {
  stopReason?: string | undefined;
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
export function stateOfReply({ stopReason, trace, usage }: JudgedReply, maxTokens = Infinity): ReplyState {
  const wasMasked = stopReason === "guardrail_intervened" && isOnlyMasked(trace?.guardrail);
  // The guardrail's stop reason hides the model's own.
  if (wasMasked) return (usage?.outputTokens ?? 0) >= maxTokens ? "cut" : "whole";
  return stopReason ? (STATES.get(stopReason) ?? "cut") : "whole";
}

/** For a blocked reply: whether it was the input that was blocked, and not the model's answer. */
export function wasInputBlocked({ trace, usage }: JudgedReply): boolean {
  return trace?.guardrail ? took(trace.guardrail.inputAssessment, "BLOCKED") : usage?.outputTokens === 0;
}

/** Whether a guardrail masked something and blocked nothing. */
export function isOnlyMasked(assessments: unknown): boolean {
  return took(assessments, "ANONYMIZED") && !took(assessments, "BLOCKED");
}

/** Every policy reports with this field. Text in the trace cannot pose as it, since its quotes are escaped. */
function took(assessments: unknown, action: string): boolean {
  return JSON.stringify(assessments ?? null).includes(`"action":"${action}"`);
}
