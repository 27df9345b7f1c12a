import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../messages/blocks.js";
import { interruptionOf } from "../messages/stop-reasons.js";
import type { Reply } from "./types.js";

/** A reply's blocks, and the stop reason that decides whether its calls may run. */
export function readReply(
  reply: Reply,
  givenStopReason: string | undefined,
): { parts: readonly ContentBlock[]; stopReason: string | undefined } {
  if (!reply || isList(reply)) return { parts: reply ?? [], stopReason: givenStopReason };
  if (!("output" in reply)) {
    throw new TypeError("runTools takes a ConverseCommand's response, or a list of content blocks.");
  }
  const stopReason = interruptionOf(givenStopReason)
    ? givenStopReason
    : (reply.stopReason ?? givenStopReason);
  // Every whole response has a stop reason.
  return { parts: blocksOf(reply.output?.message), stopReason: stopReason ?? "no stop reason" };
}

function isList(reply: Reply): reply is readonly ContentBlock[] {
  return Array.isArray(reply);
}
