import type { ContentBlock, ConverseResponse, TokenUsage } from "@aws-sdk/client-bedrock-runtime";
import { sleep } from "../support/abort.js";
import type { Response } from "./server.js";
import { streamEvents } from "./stream-events.js";
import type { TokenCounter } from "./tokens.js";
import type { LocalError, LocalReply, LocalRequest } from "./types.js";
import { errorDetails, frame, toWireJson } from "./wire.js";

export type InputUsage = Pick<TokenUsage, "inputTokens" | "cacheReadInputTokens" | "cacheWriteInputTokens">;

/** The response that a scripted reply stands for. */
export function toResponse(reply: LocalReply, input: InputUsage, counter: TokenCounter): ConverseResponse {
  const blocks = typeof reply.content === "string" ? [{ text: reply.content }] : (reply.content ?? []);
  const content = (blocks as ContentBlock[]).map((block) => {
    const toolUseId = `tooluse_${crypto.randomUUID().replaceAll("-", "").slice(0, 22)}`;
    return block.toolUse ? { toolUse: Object.assign({ toolUseId, input: {} }, block.toolUse) } : block;
  }) as ContentBlock[];
  const hasCall = content.some(({ toolUse }) => toolUse && toolUse.type !== "server_tool_use");
  const isInputBlocked = reply.stopReason === "guardrail_intervened" && !reply.trace && !reply.usage;
  const usage = {
    ...input,
    outputTokens: isInputBlocked ? 0 : Math.max(1, counter.ofBlocks(content)),
    ...reply.usage,
  };
  const { inputTokens = 0, outputTokens = 0, cacheReadInputTokens = 0, cacheWriteInputTokens = 0 } = usage;
  const totalTokens = inputTokens + outputTokens + cacheReadInputTokens + cacheWriteInputTokens;
  return {
    output: { message: { role: "assistant", content } },
    stopReason: reply.stopReason ?? (hasCall ? "tool_use" : "end_turn"),
    usage: { totalTokens, ...usage },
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
  const pieces = isStream ? framesOf(answer, reply) : halvesOf(answer);
  if (!midway) return finish(response, pieces, gone);

  const breakAt = isStream ? midway.afterEvents : 1;
  response.flushHeaders();
  const bytes = await paced(response, pieces.slice(0, breakAt), gone);
  if (gone.aborted) return;
  if (bytes.length > 0) await new Promise((resolve) => response.write(bytes, resolve));
  if ("stallMs" in midway) {
    await sleep(midway.stallMs, gone);
    await finish(response, pieces.slice(breakAt), gone);
  } else if ("error" in midway) {
    const { name, message } = errorDetails(midway.error);
    response.end(frame("exception", name, { message }));
  } else if (midway.cut === "end") response.end();
  else response.destroy();
}

/** A part of a body, and the wait before it. */
interface Piece {
  bytes: Uint8Array;
  waitMs?: number;
}

function framesOf(answer: ConverseResponse, { chunkSize, paceMs }: LocalReply): Piece[] {
  return Array.from(streamEvents(answer, chunkSize), ([name, payload]) => ({
    bytes: frame("event", name, payload),
    waitMs: name === "contentBlockDelta" ? paceMs : 0,
  }));
}

function halvesOf(answer: ConverseResponse): Piece[] {
  const bytes = Buffer.from(toWireJson(answer));
  const middle = bytes.length >> 1;
  return [{ bytes: bytes.subarray(0, middle) }, { bytes: bytes.subarray(middle) }];
}

/** Writes up to the last wait, and gives the rest. So a reply with no pace takes one write. */
async function paced(response: Response, pieces: Piece[], gone: AbortSignal): Promise<Buffer> {
  const due: Uint8Array[] = [];
  for (const { bytes, waitMs } of pieces) {
    if (waitMs && !gone.aborted) {
      response.write(Buffer.concat(due.splice(0)));
      await sleep(waitMs, gone);
    }
    due.push(bytes);
  }
  return Buffer.concat(due);
}

async function finish(response: Response, pieces: Piece[], gone: AbortSignal): Promise<void> {
  const rest = await paced(response, pieces, gone);
  if (!gone.aborted) response.end(rest);
}

function headers(contentType: string) {
  return { "content-type": contentType, "x-amzn-requestid": crypto.randomUUID() };
}
