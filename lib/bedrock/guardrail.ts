// What a guardrail on a request needs of a model call.
import type { ContentBlock, ConverseRequest, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { guardrailActionOf, type GuardrailAction } from "../support/converse/stop-reasons.js";
import { omit } from "../support/values.js";

type Guarded = Pick<ConverseRequest, "guardrailConfig">;

/** Only the trace tells a mask from a block. */
export function askingForTrace(request: ConverseRequest): ConverseRequest {
  const { guardrailConfig } = request;
  if (!guardrailConfig || guardrailConfig.trace) return request;
  return { ...request, guardrailConfig: { ...guardrailConfig, trace: "enabled" } };
}

/** The trace holds the unmasked text. If the caller did not ask for it, only what it says of the reply is kept. */
export function withoutOurTrace(
  response: ConverseResponse,
  { guardrailConfig }: Guarded,
): ConverseResponse & { guardrailAction?: GuardrailAction } {
  if (!guardrailConfig || guardrailConfig.trace || !response.trace?.guardrail) return response;
  const { promptRouter } = response.trace;
  const guardrailAction = guardrailActionOf(response);
  return {
    ...omit(response, "trace"),
    ...(promptRouter && { trace: { promptRouter } }),
    ...(guardrailAction && { guardrailAction }),
  };
}

/** Whether a stream's text goes out before the guardrail has scanned it. */
export function scansLate({ guardrailConfig }: Guarded): boolean {
  return (guardrailConfig as { streamProcessingMode?: string } | undefined)?.streamProcessingMode === "async";
}

/** What stands for a reply that was blocked after it had been streamed. Nothing shows where Bedrock's own message begins. */
export function withoutUnscannedText(
  response: ConverseResponse,
  { request, stream }: { request: Guarded; stream: boolean },
): ContentBlock[] | undefined {
  const wasBlockedLate = stream && scansLate(request) && guardrailActionOf(response) === "blocked_output";
  return wasBlockedLate ? [{ text: "The guardrail blocked this reply." }] : undefined;
}
