import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../messages/blocks.js";
import { stateOfReply, type JudgedReply } from "../messages/stop-reasons.js";
import { notRun, type ToolFailure } from "../messages/tool-failure.js";
import type { Reply } from "./types.js";

/** A reply's blocks, and why none of its calls may run, if so. */
export function readReply(reply: Reply, givenStopReason: string | undefined) {
  if (!reply || Array.isArray(reply))
    return {
      parts: (reply ?? []) as ContentBlock[],
      refusal: refusalOfReply({ stopReason: givenStopReason }),
    };
  if (!("output" in reply)) throw new TypeError("runTools takes a response, or its content blocks.");
  // Every whole response has a stop reason.
  const { stopReason = givenStopReason ?? "none" } = reply;
  return { parts: blocksOf(reply.output?.message), refusal: refusalOfReply({ ...reply, stopReason }) };
}

export function refusalOfReply(reply: JudgedReply, state = stateOfReply(reply)): ToolFailure | undefined {
  return state === "whole"
    ? undefined
    : notRun(`the reply that called it was ${state} (${reply.stopReason})`);
}
