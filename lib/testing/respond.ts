import type { ContentBlock, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { sleep } from "../support/abort.js";
import type { Response } from "./server.js";
import { streamEvents } from "./stream-events.js";
import type { LocalError, LocalReply, LocalRequest } from "./types.js";
import { errorDetails, frame, toWireJson } from "./wire.js";

/** The response that a scripted reply stands for. */
export function toResponse(reply: LocalReply, inputBytes: number): ConverseResponse {
  const blocks = typeof reply.content === "string" ? [{ text: reply.content }] : (reply.content ?? []);
  const content = (blocks as ContentBlock[]).map((block) => {
    const toolUseId = `tooluse_${crypto.randomUUID().replaceAll("-", "").slice(0, 22)}`;
    return block.toolUse ? { toolUse: Object.assign({ toolUseId, input: {} }, block.toolUse) } : block;
  }) as ContentBlock[];
  const hasCall = content.some(({ toolUse }) => toolUse && toolUse.type !== "server_tool_use");
  const isInputBlocked = reply.stopReason === "guardrail_intervened" && !reply.trace && !reply.usage;
  const {
    inputTokens = Math.ceil(inputBytes / 4),
    outputTokens = isInputBlocked ? 0 : Math.ceil(toWireJson(content).length / 4),
  } = reply.usage ?? {};
  const { cacheReadInputTokens = 0, cacheWriteInputTokens = 0 } = reply.usage ?? {};
  const totalTokens = inputTokens + outputTokens + cacheReadInputTokens + cacheWriteInputTokens;
  return {
    output: { message: { role: "assistant", content } },
    stopReason: reply.stopReason ?? (hasCall ? "tool_use" : "end_turn"),
    usage: { inputTokens, outputTokens, totalTokens, ...reply.usage },
    metrics: { latencyMs: 1 },
    trace: reply.trace,
  };
}

export function sendError(response: Response, error: LocalError): void {
  const { name, message, status } = errorDetails(error);
  const scripted = typeof error === "string" ? {} : error.headers;
  response.writeHead(status, { ...headers("application/json"), "x-amzn-errortype": name, ...scripted });
  response.end(JSON.stringify({ message }));
}

export function sendJson(response: Response, body: object): void {
  response.writeHead(200, headers("application/json"));
  response.end(toWireJson(body));
}

/** Sends a reply with the faults that it asks for. `gone` aborts when the client has left. */
export async function respond(
  response: Response,
  {
    reply,
    answer,
    operation,
  }: { reply: LocalReply; answer: ConverseResponse; operation: LocalRequest["operation"] },
  gone: AbortSignal,
): Promise<void> {
  const { midway, body } = reply;
  const isStream = operation === "converse-stream";
  if (reply.stallMs) await sleep(reply.stallMs, gone);
  if (gone.aborted) return;
  const error = reply.error ?? (!isStream && midway && "error" in midway ? midway.error : undefined);
  if (error) return sendError(response, error);

  response.writeHead(200, headers(isStream ? "application/vnd.amazon.eventstream" : "application/json"));
  if (body !== undefined) return void response.end(body);
  const whole = isStream
    ? Array.from(streamEvents(answer, reply.chunkSize), ([name, payload]) => frame("event", name, payload))
    : [Buffer.from(toWireJson(answer))];
  const bytes = Buffer.concat(whole);
  if (!midway) return void response.end(bytes);

  const breakAt = isStream ? Buffer.concat(whole.slice(0, midway.afterEvents)).length : bytes.length >> 1;
  response.flushHeaders();
  if (breakAt > 0) await new Promise((resolve) => response.write(bytes.subarray(0, breakAt), resolve));
  if ("stallMs" in midway) {
    await sleep(midway.stallMs, gone);
    if (!gone.aborted) response.end(bytes.subarray(breakAt));
  } else if ("error" in midway) {
    const { name, message } = errorDetails(midway.error);
    response.end(frame("exception", name, { message }));
  } else if (midway.cut === "end") response.end();
  else response.destroy();
}

function headers(contentType: string) {
  return { "content-type": contentType, "x-amzn-requestid": crypto.randomUUID() };
}
