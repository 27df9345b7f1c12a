import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import type { BedrockRuntimeClient } from "@aws-sdk/client-bedrock-runtime";
import { parseJson } from "../../lib/support/values.js";
import type { Exchange } from "../replay/recordings.js";

export type Recorded = Omit<Exchange, "name">;

interface HttpRequest {
  path: string;
  body: string | Uint8Array;
}

interface HttpResponse {
  statusCode: number;
  headers: Record<string, string | undefined>;
  body: Readable;
}

/** A list that grows by each exchange of this client, masked. Credentials travel in headers, which are not kept. */
export function record(client: BedrockRuntimeClient): Recorded[] {
  const exchanges: Recorded[] = [];
  client.middlewareStack.add(
    (next) => async (args) => {
      const output = await next(args);
      const response = output.response as HttpResponse;
      const body = await buffer(response.body);
      response.body = Readable.from([body]);
      exchanges.push(toExchange(args.request as HttpRequest, response, body));
      return output;
    },
    { step: "deserialize", priority: "low" },
  );
  return exchanges;
}

function toExchange(
  request: HttpRequest,
  { statusCode: status, headers }: HttpResponse,
  body: Buffer,
): Recorded {
  const [modelId = "", operation] = request.path.split("/").slice(-2);
  const exchange = {
    operation: operation as Recorded["operation"],
    modelId: mask(decodeURIComponent(modelId)),
    request: JSON.parse(mask(textOf(request.body))) as Recorded["request"],
    status,
    errorType: headers["x-amzn-errortype"]?.split(":")[0] ?? null,
  };
  if (status === 200 && operation === "converse-stream")
    return { ...exchange, eventStreamBase64: maskStream(body).toString("base64") };
  // An access error can name the caller, or quote the signed headers with their session token.
  const isPrivate = (status === 401 || status === 403) && !body.includes("prompt caching");
  const response = isPrivate ? { message: "Access was denied." } : parseJson(mask(body.toString()));
  return { ...exchange, response: response as Recorded["response"] };
}

/** Masks account ids, and the opaque parts of reasoning, which could hold one. The length stays the same. */
function mask(text: string): string {
  return text
    .replace(/\b\d{12}\b/g, "111122223333")
    .replace(/(?<="(?:signature|redactedContent)": ?")[\w+/-]+/g, (opaque) => "A".repeat(opaque.length));
}

/** A frame starts with its length, and ends with a checksum of all before it. */
function maskStream(stream: Buffer): Buffer {
  const masked = Buffer.from(mask(stream.toString("latin1")), "latin1");
  for (let start = 0; start < masked.length; start += masked.readUInt32BE(start)) {
    const checksumAt = start + masked.readUInt32BE(start) - 4;
    masked.writeUInt32BE(crc32(masked.subarray(start, checksumAt)), checksumAt);
  }
  return masked;
}

function textOf(body: string | Uint8Array): string {
  return typeof body === "string" ? body : new TextDecoder().decode(body);
}
