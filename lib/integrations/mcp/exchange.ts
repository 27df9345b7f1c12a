// Neither version of the client says for certain what became of a request. Version 1 gives its own errors the codes of
// a server's, version 2 refuses a whole result for one bad part, and both wait on when a response's stream breaks. So
// each request is also followed on the client's transport, where all other traffic passes untouched.
import { AsyncLocalStorage } from "node:async_hooks";
import { Scope } from "../../support/abort.js";
import { reportStreamEnds } from "./stream-end.js";
import { transportOf, type JsonRpcMessage, type McpClient, type Transport } from "./types.js";

/** `unfinished`: the server answered that it needs more, such as input from the user, and the client could not go on. */
export type Failure = "unanswered" | "unfinished";

interface Exchange {
  transport: Transport | undefined;
  method: string;
  scope: Scope;
  /** Of the request that awaits an answer. An exchange has several in turn if the server asks for input. */
  awaitedId?: string;
  lastAnswer?: JsonRpcMessage;
}

/** Accepts any result. Version 1 calls `safeParse`, and version 2 takes a Standard Schema. */
export const ANY_RESULT = {
  safeParse: (data: unknown) => ({ success: true, data }),
  "~standard": { version: 1, vendor: "converse-tools", validate: (value: unknown) => ({ value }) },
};

/** The client chooses a request's id, so its exchange is known to the transport only by the async context. */
const currentExchange = new AsyncLocalStorage<Exchange>();
const awaitedByTransport = new WeakMap<Transport, Map<string, Exchange>>();

/**
 * Calls `request`, which asks the client for `method` under the signal that it is given, and gives the server's result.
 * It rejects with the server's JSON-RPC error, or with what `explain` makes of any other failure.
 */
export async function runExchange(
  client: McpClient,
  method: string,
  signal: AbortSignal | undefined,
  request: (signal: AbortSignal) => Promise<unknown>,
  explain: (error: unknown, failure: Failure) => unknown = (error) => error,
): Promise<unknown> {
  signal?.throwIfAborted();
  const transport = transportOf(client);
  const awaited = transport && (awaitedByTransport.get(transport) ?? watch(transport));
  const scope = new Scope(signal);
  const exchange: Exchange = { transport, method, scope };
  try {
    return await currentExchange.run(exchange, request, scope.signal);
  } catch (error) {
    signal?.throwIfAborted();
    // The client would call a lost stream a timeout.
    if (scope.signal.aborted) throw explain(scope.signal.reason, "unanswered");
    if (!exchange.lastAnswer) throw explain(error, "unanswered");
    const { result } = exchange.lastAnswer;
    if (!result) throw error;
    if ((result.resultType ?? "complete") !== "complete") throw explain(error, "unfinished");
    return result;
  } finally {
    scope.release();
    if (exchange.awaitedId !== undefined) awaited?.delete(exchange.awaitedId);
  }
}

/** Starts to follow a transport, and gives the exchanges that await an answer on it, by request id. */
function watch(transport: Transport): Map<string, Exchange> {
  const awaited = new Map<string, Exchange>();
  awaitedByTransport.set(transport, awaited);
  reportStreamEnds(transport);
  const send = transport.send.bind(transport);
  const onmessage = transport.onmessage?.bind(transport);
  const onerror = transport.onerror?.bind(transport);

  function giveUp(id: string, cause?: Error) {
    awaited.get(id)?.scope.abort(new Error("The MCP server's response ended without an answer.", { cause }));
  }

  transport.send = (message, options) => {
    const exchange = currentExchange.getStore();
    if (exchange?.transport !== transport || !isNextRequest(exchange, message)) return send(message, options);
    const id = String(message.id);
    exchange.awaitedId = id;
    awaited.set(id, exchange);
    return send(message, { ...options, onRequestStreamEnd: () => giveUp(id) });
  };

  transport.onmessage = (message, extra) => {
    const id = String(message.id);
    const exchange = awaited.get(id);
    if (exchange && message.method === undefined) {
      awaited.delete(id);
      exchange.awaitedId = undefined;
      exchange.lastAnswer = message;
    }
    onmessage?.(message, extra);
  };

  transport.onerror = (error) => {
    // The older HTTP+SSE transport has one stream for all answers, and cannot resume it.
    if (/^SSE error/.test(error.message)) for (const id of awaited.keys()) giveUp(id, error);
    onerror?.(error);
  };

  return awaited;
}

/** The client's handlers run in the exchange's context too, and may send messages of their own. */
function isNextRequest(exchange: Exchange, message: JsonRpcMessage): boolean {
  return message.method === exchange.method && exchange.awaitedId === undefined;
}
