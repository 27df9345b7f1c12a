import { Readable } from "node:stream";
import type { ConversationEvent } from "../run/events.js";
import { ConversationError } from "../support/errors/conversation-error.js";
import { checkForm, FUNCTION } from "../support/errors/option-form.js";
import { toJsonText } from "../support/json/json-text.js";
import { notify } from "../support/values.js";
import { checkForms } from "./chat/options.js";
import { withPublicSource } from "./chat/sources.js";

/** An `EventSource` reconnects when its stream ends, which would repeat the run. This is the longest that it can wait. */
const NEVER_RECONNECT = `retry: ${2 ** 31 - 1}\n\n`;

export interface ServerSentEventsOptions {
  /** A comment is sent after this much quiet, so that proxies keep the connection. Default 15,000. */
  heartbeatMs?: number;
  /** The data to send for an event, or `undefined` for none. Default: `publicData`. */
  select?: (event: ConversationEvent) => object | undefined;
  /** Receives the run's failure, of which the reader is told only the code. */
  onError?: (error: unknown) => unknown;
}

/**
 * What any reader may see: text, citations, tool names and statuses. No reasoning, input, result, history or error
 * detail, and no source but a web address.
 */
export function publicData(event: ConversationEvent): object | undefined {
  switch (event.type) {
    case "text":
      return { delta: event.delta };
    case "tool_call":
      return { toolUseId: event.toolUseId, name: event.name };
    case "tool_result":
      return { toolUseId: event.toolUseId, name: event.name, status: event.status };
    case "citation":
      return withPublicSource(event);
    case "retry":
    case "step":
      return {};
    case "end": {
      const { result } = event;
      const pending =
        "pending" in result
          ? result.pending.map(({ toolUseId, name, waitsFor }) => ({ toolUseId, name, waitsFor }))
          : undefined;
      return { status: result.status, text: "text" in result ? result.text : undefined, pending };
    }
    default:
      return undefined;
  }
}

/**
 * A run's events as a `text/event-stream` body. Destroying the stream, as `pipeline` does when the reader leaves,
 * cancels the run, and the stream emits `close` once the history is saved.
 * @throws ConversationError `invalid_request`, naming an option that is wrong.
 */
export function toServerSentEvents(
  events: AsyncIterable<ConversationEvent>,
  { heartbeatMs = 15_000, select = publicData, onError }: ServerSentEventsOptions = {},
): Readable {
  checkForms({ heartbeatMs, onError });
  checkForm("select", select, FUNCTION);
  const iterator = events[Symbol.asyncIterator]();
  let heartbeat: NodeJS.Timeout | undefined;
  let wake = () => {};

  async function pump(): Promise<void> {
    try {
      while (!stream.destroyed) {
        const next = await iterator.next();
        if (next.done) break;
        const data = select(next.value);
        const isFull = data && !send(next.value.type, data);
        if (isFull) await new Promise<void>((resolve) => (wake = resolve));
      }
    } catch (error) {
      notify(onError, error);
      send("error", { code: error instanceof ConversationError ? error.code : "internal" });
    }
    clearInterval(heartbeat);
    stream.push(null);
  }

  function send(type: string, data: object): boolean {
    heartbeat?.refresh();
    // JSON has no raw line break, so no text can end the event or begin another.
    return stream.push(`event: ${type}\ndata: ${toJsonText({ type, ...data })}\n\n`);
  }

  const stream: Readable = new Readable({
    read() {
      if (heartbeat) return wake();
      stream.push(NEVER_RECONNECT);
      heartbeat = setInterval(
        () => stream.readableLength === 0 && stream.push(": heartbeat\n\n"),
        heartbeatMs,
      ).unref();
      void pump();
    },
    destroy(error, done) {
      clearInterval(heartbeat);
      void Promise.resolve(iterator.return?.())
        .catch((failure: unknown) => notify(onError, failure))
        .then(() => done(error));
    },
  });
  return stream;
}
