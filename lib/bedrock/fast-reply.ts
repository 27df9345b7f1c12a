// The SDK's generic decoding is the largest part of a step that can be spared. This reads a whole reply of the common
// kind with `JSON.parse`, and leaves every other body to the SDK: also any that is no JSON, so that error stays the SDK's.
import type {
  BedrockRuntimeClient,
  ConverseResponse,
  ServiceOutputTypes,
} from "@aws-sdk/client-bedrock-runtime";
import { isTooDeep } from "../messages/tool-input.js";
import { isRecord, omit, parseJson } from "../support/values.js";
import type { MiddlewareStack } from "./shared-client.js";

/** A leaf's type, a list of one shape, or the members that an object may have. */
type Shape = "string" | "number" | "json" | [Shape] | { [member: string]: Shape };

const BLOCK: Shape = {
  text: "string",
  toolUse: { toolUseId: "string", name: "string", input: "json", type: "string" },
  reasoningContent: { reasoningText: { text: "string", signature: "string" } },
};

/** Bedrock sends these, but they add nothing. The SDK drops them, so this does too. */
const DROPPED_FROM_USAGE = {
  cacheReadInputTokenCount: "number",
  cacheWriteInputTokenCount: "number",
  serverToolUsage: {},
} as const;

/** Every SDK that we support knows these members, and has nothing to convert in them. */
const COMMON_REPLY: Shape = {
  output: { message: { role: "string", content: [BLOCK] } },
  stopReason: "string",
  metrics: { latencyMs: "number" },
  usage: {
    inputTokens: "number",
    outputTokens: "number",
    totalTokens: "number",
    cacheReadInputTokens: "number",
    cacheWriteInputTokens: "number",
    cacheDetails: [{ ttl: "string", inputTokens: "number" }],
    ...DROPPED_FROM_USAGE,
  },
};

interface HttpResponse {
  statusCode: number;
  headers: Record<string, string>;
  body: unknown;
}

/** Serves the replies that pass through one command's middleware, one at a time. */
export function readRepliesFast<Output extends ServiceOutputTypes>(
  middlewareStack: MiddlewareStack<Output>,
  { streamCollector }: BedrockRuntimeClient["config"],
): void {
  let reply: ConverseResponse | undefined;

  // The SDK's deserialiser stands between these two. Of an empty body it makes an output that has only `$metadata`.
  middlewareStack.add(
    (next) => async (args) => {
      const result = await next(args);
      Object.assign(result.output!, reply);
      return result;
    },
    { step: "deserialize", priority: "high" },
  );
  middlewareStack.add(
    (next) => async (args) => {
      const result = await next(args);
      const response = result.response as HttpResponse;
      reply = undefined;
      if (response.statusCode !== 200) return result;
      const bytes = await streamCollector(response.body).catch((error: Error) => {
        // The SDK adds this only to what goes wrong in its own reading.
        const $metadata = { httpStatusCode: 200, requestId: response.headers["x-amzn-requestid"] };
        throw Object.assign(error, { $metadata });
      });
      reply = commonReplyIn(bytes);
      response.body = reply ? undefined : bytes;
      return result;
    },
    { step: "deserialize", priority: "low" },
  );
}

/**
 * What the SDK would make of a body, or `undefined` if that is not of the common kind. A long number in a call's input
 * is a number here, as in a stream, where a newer SDK has a bigint that the library would turn into one.
 */
export function commonReplyIn(body: Uint8Array): ConverseResponse | undefined {
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(body);
  const json = parseJson(text);
  // The SDK drops the value of a key named `__proto__`.
  if (!fits(json, COMMON_REPLY) || text.includes('"__proto__"')) return undefined;
  const reply = json as ConverseResponse;
  reply.usage &&= omit(reply.usage, ...(Object.keys(DROPPED_FROM_USAGE) as never[]));
  return reply;
}

function fits(value: unknown, shape: Shape): boolean {
  if (shape === "json") return value !== null && !isTooDeep(value);
  if (typeof shape === "string") return typeof value === shape;
  if (Array.isArray(shape)) return Array.isArray(value) && value.every((item) => fits(item, shape[0]));
  return (
    isRecord(value) &&
    Object.keys(value).every((key) => Object.hasOwn(shape, key) && fits(value[key], shape[key]!))
  );
}
