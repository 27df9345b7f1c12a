import { toJsonText } from "../../support/json/json-text.js";

/** How many frames may wait for the browser before the run is made to wait too. */
const MAX_QUEUED_FRAMES = 64;

export interface Outlet {
  /** Aborts when the browser leaves. What is sent after that is dropped. */
  readonly left: AbortSignal;
  send: (data: object | "[DONE]") => void;
  /** Resolves once the browser can take more, or has left. */
  hasRoom(): Promise<void> | undefined;
}

/** A `text/event-stream` body. Cancelling it resolves once `produce` has wound up. */
export function eventStream(
  produce: (outlet: Outlet) => Promise<void>,
  heartbeatMs = 15_000,
): ReadableStream<Uint8Array> {
  const left = new AbortController();
  const encoder = new TextEncoder();
  let wake = () => {};
  let produced: Promise<void> | undefined;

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
      .finally(() => clearInterval(heartbeat));
  }

  async function cancel(): Promise<void> {
    left.abort();
    wake();
    await produced;
  }

  return new ReadableStream({ start, pull: () => wake(), cancel }, { highWaterMark: MAX_QUEUED_FRAMES });
}
