import { jsonOf } from "./json.js";
import type { ChatOptions } from "./options.js";

/** How much may wait for the browser before the run is made to wait too. */
const MAX_QUEUED_BYTES = 16_384;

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
    let unwritten = "";
    const isFull = () => !left.signal.aborted && (controller.desiredSize ?? 0) <= unwritten.length;
    const heartbeat = setInterval(() => isFull() || add(": heartbeat"), heartbeatMs).unref();

    /** A chunk costs far more than a frame. The next tick comes before any I/O, so no frame waits for a later one. */
    function add(frame: string): void {
      if (!unwritten) process.nextTick(write);
      unwritten += `${frame}\n\n`;
    }

    function write(): void {
      if (unwritten && !left.signal.aborted) {
        heartbeat.refresh();
        controller.enqueue(encoder.encode(unwritten));
      }
      unwritten = "";
    }

    produced = produce({
      left: left.signal,
      // JSON has no raw line break, so no text can end the event or begin another.
      send: (data) => add(`data: ${typeof data === "string" ? data : jsonOf(data)}`),
      hasRoom: () => (isFull() ? new Promise((resolve) => (wake = resolve)) : undefined),
    })
      .finally(write)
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
    { highWaterMark: MAX_QUEUED_BYTES, size: (chunk) => chunk.length },
  );
  return new Response(body, { headers: { ...HEADERS, ...headers } });
}
