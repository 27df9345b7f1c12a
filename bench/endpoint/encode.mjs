import { EventStreamCodec } from "@smithy/eventstream-codec";
import { INPUT_DELTA_BYTES } from "../workload/scripts.mjs";

const METADATA = {
  usage: { inputTokens: 900, outputTokens: 60, totalTokens: 960 },
  metrics: { latencyMs: 1 },
};

const stopReasonOf = (call) => (call ? "tool_use" : "end_turn");

export const toolUseIdAt = (step) => `tooluse_${String(step).padStart(22, "0")}`;

/** The body of a Converse response. */
export function encodeWhole({ deltas, call }, toolUseId) {
  const content = [{ text: deltas.join("") }, ...(call ? [{ toolUse: { toolUseId, ...call } }] : [])];
  const output = { message: { role: "assistant", content } };
  return Buffer.from(JSON.stringify({ output, stopReason: stopReasonOf(call), ...METADATA }));
}

/** The body of a ConverseStream response. */
export function encodeStream(reply, toolUseId) {
  return Buffer.concat([...framesOf(reply, toolUseId)]);
}

function* framesOf({ deltas, call }, toolUseId) {
  yield frame("messageStart", { role: "assistant" });
  for (const text of deltas) yield frame("contentBlockDelta", { contentBlockIndex: 0, delta: { text } });
  yield frame("contentBlockStop", { contentBlockIndex: 0 });
  if (call) yield* callFrames(call, toolUseId);
  yield frame("messageStop", { stopReason: stopReasonOf(call) });
  yield frame("metadata", METADATA);
}

function* callFrames({ name, input }, toolUseId) {
  const json = JSON.stringify(input);
  yield frame("contentBlockStart", { contentBlockIndex: 1, start: { toolUse: { toolUseId, name } } });
  for (let at = 0; at < json.length; at += INPUT_DELTA_BYTES) {
    const toolUse = { input: json.slice(at, at + INPUT_DELTA_BYTES) };
    yield frame("contentBlockDelta", { contentBlockIndex: 1, delta: { toolUse } });
  }
  yield frame("contentBlockStop", { contentBlockIndex: 1 });
}

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

function frame(eventType, payload) {
  const header = (value) => ({ type: "string", value });
  const headers = {
    ":event-type": header(eventType),
    ":content-type": header("application/json"),
    ":message-type": header("event"),
  };
  return codec.encode({ headers, body: Buffer.from(JSON.stringify(payload)) });
}
