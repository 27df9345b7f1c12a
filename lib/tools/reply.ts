import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../support/converse/blocks.js";
import { stateOfReply, type JudgedReply } from "../support/converse/stop-reasons.js";
import { notRun, type ToolFailure } from "../support/errors/tool-failure.js";
import { isObject } from "../support/values.js";
import type { Reply, RunToolsOptions } from "./types.js";

/** A stream, what holds one, and its events. */
const STREAM_KEYS = [
  ...[Symbol.asyncIterator, "stream", "messageStart", "messageStop"],
  ...["contentBlockStart", "contentBlockDelta", "contentBlockStop"],
];

const NEVER_ENDED = "no stop reason";

/** A reply's blocks, and why none of its calls may run, if so. */
export function readReply(reply: Reply, options: Pick<RunToolsOptions, "stopReason">) {
  const items: unknown[] = Array.isArray(reply) ? reply : [reply];
  if (items.some((item) => hasAny(item, STREAM_KEYS)))
    throw new TypeError("runTools takes a whole reply. Read the stream with collectReply first.");

  if (hasAny(reply, ["output"])) {
    const response = reply as Extract<Reply, { output: unknown }>;
    const stopReason = response.stopReason || options.stopReason || NEVER_ENDED;
    return {
      parts: blocksOf(response.output?.message),
      refusal: refusalOfReply({ ...response, stopReason }),
    };
  }

  const parts = hasAny(reply, ["role", "content"]) ? (reply as { content?: unknown }).content : reply;
  const isBlockList = Array.isArray(parts) && !parts.some((part) => hasAny(part, ["role"]));
  if (parts && !isBlockList)
    throw new TypeError("runTools takes a response, a message, or its content blocks.");
  // A variable that a stream's last event should have set is still empty if the stream broke.
  const stopReason = "stopReason" in options ? options.stopReason || NEVER_ENDED : undefined;
  return { parts: (parts ?? []) as ContentBlock[], refusal: refusalOfReply({ stopReason }) };
}

function hasAny(value: unknown, keys: PropertyKey[]): boolean {
  return isObject(value) && keys.some((key) => key in value);
}

export function refusalOfReply(reply: JudgedReply, state = stateOfReply(reply)): ToolFailure | undefined {
  return state === "whole"
    ? undefined
    : notRun(`the reply that called it was ${state} (${reply.stopReason})`);
}
