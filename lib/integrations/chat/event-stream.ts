import { toJsonText } from "../../support/json/json-text.js";
import type { ChatOptions } from "./options.js";

/** How many frames may wait for the browser before the run is made to wait too. */
const MAX_QUEUED_FRAMES = 64;

export interface Outlet {
  /** Aborts when the browser leaves. What is sent after that is dropped. */
  readonly left: AbortSignal;
  send: (data: object | "[DONE]") => void;
  /** Resolves once the browser can take more, or has left. */
  hasRoom(): Promise<void> | undefined;
}

/** The last two keep proxies and compression from holding the stream back. */
const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
};

interface StreamOptions extends Pick<ChatOptions, "heartbeatMs" | "waitUntil"> {
  headers: Record<string, string> | undefined;
}

/** A `text/event-stream` response. Cancelling its body resolves once `produce` has wound up. */
export function eventStream(
  produce: (outlet: Outlet) => Promise<void>,
  { headers, heartbeatMs = 15_000, waitUntil }: StreamOptions,
): Response {
  const left = new AbortController();
  const encoder = new TextEncoder();
  let wake = () => {};
  let produced: Promise<void> | undefined;
  let noteEnd = () => {};
  // It is handed over first, so that nothing has started if the platform throws.
  waitUntil?.(new Promise((resolve) => (noteEnd = resolve)));

  function start(controller: ReadableStreamDefaultController<Uint8Array>): void {
    const isFull = () => !left.signal.aborted && (controller.desiredSize ?? 0) <= 0;
    const heartbeat = setInterval(() => isFull() || write(": heartbeat"), heartbeatMs).unref();
    function write(frame: string): void {
      if (left.signal.aborted) return;
      heartbeat.refresh();
      controller.enqueue(encoder.encode(`${frame}\n\n`));
    }

    produced = produce({
      left: left.signal,
      // JSON has no raw line break, so no text can end the event or begin another.
      send: (data) => write(`data: ${typeof data === "string" ? data : toJsonText(data)}`),
      hasRoom: () => (isFull() ? new Promise((resolve) => (wake = resolve)) : undefined),
    })
      .then(() => (left.signal.aborted ? undefined : controller.close()))
      .catch((error: unknown) => controller.error(error))
      .finally(() => {
        clearInterval(heartbeat);
        noteEnd();
      });
  }

  async function cancel(): Promise<void> {
    left.abort();
    wake();
    await produced;
  }

  const body = new ReadableStream(
    { start, pull: () => wake(), cancel },
    { highWaterMark: MAX_QUEUED_FRAMES },
  );
  return new Response(body, { headers: { ...HEADERS, ...headers } });
}
