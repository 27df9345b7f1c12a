type Interruption = "cut" | "blocked" | "malformed";

const WHOLE = new Set(["end_turn", "tool_use", "stop_sequence"]);

const INTERRUPTIONS = new Map<string, Interruption>([
  ["guardrail_intervened", "blocked"],
  ["content_filtered", "blocked"],
  ["malformed_model_output", "malformed"],
  ["malformed_tool_use", "malformed"],
]);

/** Why a reply cannot be trusted, if so. Like `max_tokens`, a stop reason that is new to us may have cut it. */
export function interruptionOf(stopReason: string | undefined): Interruption | undefined {
  if (!stopReason || WHOLE.has(stopReason)) return undefined;
  return INTERRUPTIONS.get(stopReason) ?? "cut";
}
