// Joins node:http to the web's Response, and refuses what did not come from our own pages.
import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";

const MAX_BODY_BYTES = 8 * 1024 * 1024;

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function checkSite({ headers: { host = "", origin } }: IncomingMessage): void {
  // Another site can point its own name at 127.0.0.1, and would then pass the check of the origin.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host)) throw new HttpError(403, "Unknown host.");
  if (origin && origin !== `http://${host}`) throw new HttpError(403, "Other sites may not call this one.");
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  const { "content-type": type, "content-length": length } = request.headers;
  // Another site's form cannot send this type.
  if (type?.split(";")[0] !== "application/json") throw new HttpError(415, "The body must be JSON.");
  // Node reads no more than the stated length, so the header is enough to go by.
  if (!length) throw new HttpError(411, "The body must state its length.");
  if (Number(length) > MAX_BODY_BYTES) throw new HttpError(413, "The body is too large.");
  return json(request).catch(() => {
    throw new HttpError(400, "The body is not JSON.");
  });
}

export async function send(response: Response, outgoing: ServerResponse): Promise<void> {
  outgoing.writeHead(response.status, {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    ...Object.fromEntries(response.headers),
  });
  if (!response.body) return void outgoing.end();
  // When the browser leaves, this cancels the body, which is how a run learns of it.
  await pipeline(Readable.fromWeb(response.body), outgoing).catch(() => {});
}
