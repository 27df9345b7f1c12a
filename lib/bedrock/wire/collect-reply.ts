import type { ContentBlock, ConverseResponse, ConverseStreamOutput } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf, clientCalls } from "../../support/converse/blocks.js";
import { stateOfReply } from "../../support/converse/stop-reasons.js";
import { isObject, isRecord } from "../../support/values.js";
import { ReplyAssembler, type Delta } from "./reply-assembler.js";

export type StreamEvents = AsyncIterable<ConverseStreamOutput> | Iterable<ConverseStreamOutput>;

export interface CollectReplyOptions {
  /** Receives each piece of text, reasoning or a call's input as it arrives. It is awaited, and its failure ends the reading. */
  onDelta?: (delta: Delta) => unknown;
}

/**
 * Reads what `ConverseStreamCommand` gives, or its `stream`, into the response that `ConverseCommand` would have given.
 * It rejects if the stream breaks or ends before the reply does.
 */
export async function collectReply(
  output: { stream?: StreamEvents | undefined } | StreamEvents | undefined,
  { onDelta }: CollectReplyOptions = {},
): Promise<ConverseResponse> {
  const events = eventsIn(output);
  const deltas: Delta[] = [];
  const reply = new ReplyAssembler((delta) => deltas.push(delta));
  try {
    for await (const event of events) {
      reply.add(event);
      for (const delta of deltas.splice(0)) await onDelta?.(delta);
    }
  } catch (error) {
    // Only the usage comes after `messageStop`, and the reply is whole without it.
    if (!reply.isComplete) throw error;
  }
  return withSendableCalls(reply.response());
}

function eventsIn(output: unknown): StreamEvents {
  const events = isObject(output) && "stream" in output ? output.stream : output;
  if (isObject(events) && (Symbol.asyncIterator in events || Symbol.iterator in events))
    return events as StreamEvents;
  throw new TypeError("collectReply takes the awaited output of a ConverseStreamCommand, or its stream.");
}

/** Bedrock takes back only an object as input. No tool may run on the `{}` that stands in, so the stop reason says so. */
function withSendableCalls(response: ConverseResponse): ConverseResponse {
  const blocks = blocksOf(response.output?.message);
  const content = blocks.map((block): ContentBlock =>
    block.toolUse && !isRecord(block.toolUse.input) ? { toolUse: { ...block.toolUse, input: {} } } : block,
  );
  const hasBrokenCall = clientCalls(blocks).some(({ input }) => !isRecord(input));
  const wouldRun = stateOfReply(response) === "whole";
  return {
    ...response,
    output: { message: { role: "assistant", content } },
    stopReason: hasBrokenCall && wouldRun ? "malformed_tool_use" : response.stopReason,
  };
}
