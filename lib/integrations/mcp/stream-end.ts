// Version 2's HTTP transport calls `onRequestStreamEnd` when a request's stream is over for good. Version 1's gives no
// sign of it, so this adds the same there. It takes private members; a transport without them is left as it is.
import type { SendOptions, Transport } from "./types.js";

interface HttpTransportV1 extends Transport {
  _reconnectionOptions: { maxRetries: number };
  _handleSseStream(body: ReadableStream | null, options: SendOptions, isReconnectable: boolean): void;
  _scheduleReconnection(options: SendOptions, attempts?: number): void;
  _startOrAuthSse(options: SendOptions): Promise<void>;
}

interface RequestStream {
  onEnd: () => void;
  /** The bodies being read and the reconnections in hand. At zero, no answer can come. */
  pending: number;
}

export function reportStreamEnds(transport: Transport): void {
  if (!isHttpTransportV1(transport)) return;
  const send = transport.send.bind(transport);
  const readBody = transport._handleSseStream.bind(transport);
  const scheduleReconnection = transport._scheduleReconnection.bind(transport);
  const reconnect = transport._startOrAuthSse.bind(transport);

  // Of a request's options, the transport hands only `onresumptiontoken` on from step to step.
  const streams = new WeakMap<object, RequestStream>();
  const streamOf = ({ onresumptiontoken }: SendOptions) =>
    onresumptiontoken && streams.get(onresumptiontoken);

  transport.send = (message, options) => {
    if (!options?.onRequestStreamEnd) return send(message, options);
    const onresumptiontoken = (token: string) => options.onresumptiontoken?.(token);
    streams.set(onresumptiontoken, { onEnd: options.onRequestStreamEnd, pending: 0 });
    return send(message, { ...options, onresumptiontoken });
  };

  transport._handleSseStream = (body, options, isReconnectable) => {
    const stream = streamOf(options);
    if (!stream || !body) return readBody(body, options, isReconnectable);
    stream.pending++;
    const { readable, writable } = new TransformStream();
    const onBodyEnd = () => endStep(stream);
    body.pipeTo(writable).then(onBodyEnd, onBodyEnd);
    readBody(readable, options, isReconnectable);
  };

  transport._scheduleReconnection = (options, attempts = 0) => {
    const stream = streamOf(options);
    if (stream && attempts < transport._reconnectionOptions.maxRetries) stream.pending++;
    scheduleReconnection(options, attempts);
  };

  transport._startOrAuthSse = (options) => {
    const stream = streamOf(options);
    return stream ? reconnect(options).finally(() => endStep(stream)) : reconnect(options);
  };
}

/** It waits a turn, in which the transport parses what is left and starts its next step, if it has one. */
function endStep(stream: RequestStream): void {
  setImmediate(() => {
    stream.pending--;
    if (stream.pending === 0) stream.onEnd();
  });
}

function isHttpTransportV1(transport: Transport): transport is HttpTransportV1 {
  const members = ["_reconnectionOptions", "_handleSseStream", "_scheduleReconnection", "_startOrAuthSse"];
  return !transport.hasPerRequestStream && members.every((member) => member in transport);
}
