import { crc32 } from "node:zlib";
import { fromBase64, isRecord, mapValues, toBase64 } from "../support/values.js";
import type { LocalError } from "./types.js";

const STATUSES: Record<string, number> = {
  ValidationException: 400,
  ServiceQuotaExceededException: 400,
  AccessDeniedException: 403,
  ExpiredTokenException: 403,
  UnrecognizedClientException: 403,
  ResourceNotFoundException: 404,
  ModelTimeoutException: 408,
  ModelErrorException: 424,
  ModelStreamErrorException: 424,
  ThrottlingException: 429,
  ModelNotReadyException: 429,
  ServiceUnavailableException: 503,
};

export function errorDetails(error: LocalError): { name: string; message: string; status: number } {
  if (typeof error === "string") return errorDetails({ name: error });
  const name = error.name.charAt(0).toUpperCase() + error.name.slice(1);
  return {
    name,
    message: error.message ?? `A scripted ${name}.`,
    status: error.status ?? STATUSES[name] ?? 500,
  };
}

export function toWireJson(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, inner: unknown) {
    const original = this[key];
    return ArrayBuffer.isView(original) ? toBase64(original) : inner;
  });
}

/** Decodes the bytes in wire JSON. Free-form JSON is left alone, whatever its keys are called. */
export function fromWireJson(value: unknown, key = ""): unknown {
  if (/^(input|json|additionalModelRequestFields|requestMetadata)$/.test(key)) return value;
  if (typeof value === "string")
    return key === "bytes" || key === "redactedContent" ? fromBase64(value) : value;
  if (Array.isArray(value)) return value.map((item) => fromWireJson(item));
  return isRecord(value) ? mapValues(value, fromWireJson) : value;
}

/** Two lengths and their checksum come before the headers, and one more checksum after the body. */
const FRAMING_BYTES = 16;
const STRING_HEADER = 7;

/** One message of an AWS event stream. The SDK has a codec, but no package holds it in every version that we support. */
export function frame(kind: "event" | "exception", name: string, payload: object): Uint8Array {
  const headers = Buffer.concat([
    header(":message-type", kind),
    header(`:${kind}-type`, name.charAt(0).toLowerCase() + name.slice(1)),
    header(":content-type", "application/json"),
  ]);
  const body = Buffer.from(toWireJson(payload));
  const totalLength = FRAMING_BYTES + headers.length + body.length;
  const prelude = withChecksum(unsigned(totalLength, 4), unsigned(headers.length, 4));
  return withChecksum(prelude, headers, body);
}

function header(name: string, value: string): Buffer {
  return Buffer.concat([withLength(name, 1), unsigned(STRING_HEADER, 1), withLength(value, 2)]);
}

function withLength(text: string, lengthBytes: number): Buffer {
  const bytes = Buffer.from(text);
  return Buffer.concat([unsigned(bytes.length, lengthBytes), bytes]);
}

function withChecksum(...parts: Buffer[]): Buffer {
  const bytes = Buffer.concat(parts);
  return Buffer.concat([bytes, unsigned(crc32(bytes), 4)]);
}

function unsigned(value: number, byteLength: number): Buffer {
  const bytes = Buffer.alloc(byteLength);
  bytes.writeUIntBE(value, 0, byteLength);
  return bytes;
}
