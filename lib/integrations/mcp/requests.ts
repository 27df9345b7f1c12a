import type { ToolContent } from "../../tools/results/fit-blocks.js";
import type { ToolCallContext } from "../../tools/types.js";
import { ANY_RESULT, runExchange, type Failure } from "./exchange.js";
import { readResult } from "./read-result.js";
import type { McpClient, McpTool } from "./types.js";
import { describeError } from "../../support/errors/describe-error.js";
import { notRun, outcomeUnknown } from "../../support/errors/tool-failure.js";
import { isRecord, parseJson } from "../../support/values.js";
import { isDeepStrictEqual } from "node:util";

/** The toolbox's timeout governs a call, not the client's one minute. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

export async function callTool(
  client: McpClient,
  { name, inputSchema }: McpTool,
  input: Record<string, unknown>,
  { signal, progress }: ToolCallContext,
): Promise<ToolContent> {
  const params = { name, arguments: input };
  function send(signal: AbortSignal) {
    const options = { signal, timeout: NO_TIMEOUT_MS, onprogress: progress };
    if ("getProtocolEra" in client) {
      // Only `callTool` mirrors `x-mcp-header` properties. It gets no `outputSchema`, since a fault in that would stop the call.
      return client.callTool(params, { ...options, toolDefinition: { name, inputSchema } });
    }
    return client.request({ method: "tools/call", params }, ANY_RESULT, options);
  }
  return readResult(await runExchange(client, "tools/call", signal, send, explainFailure));
}

/** Node's codes for a connection that was never made, apart from those that name their system call. */
const NO_CONNECTION_CODE =
  /^(UND_ERR_CONNECT_TIMEOUT|ERR_TLS_CERT_ALTNAME_INVALID)$|(^|_)CERT(_|$)|LEAF_SIGNATURE/;

/** The error for a call that got neither a result nor an error from its server. Unless it clearly never reached the tool, it may have run. */
function explainFailure(error: unknown, failure: Failure): Error {
  if (failure === "unfinished") return outcomeUnknown(`could not finish (${describeError(error)})`, error);
  if (!isRecord(error)) return outcomeUnknown("got no answer from its MCP server", error);
  if (error.message === "Not connected") return notRun("its MCP server is not connected", error);
  if (isFailureToConnect(error.cause)) return notRun("its MCP server could not be reached", error);
  // Version 1 does not set this error's `name`.
  if (error.constructor?.name === "UnauthorizedError") return notRun("its MCP server denied access", error);

  const status = httpStatusOf(error);
  if (status === undefined) return outcomeUnknown("got no answer from its MCP server", error);
  // A server turns away a session that it no longer knows before it looks at the call, whatever the body says.
  if (status === 404) return notRun("its MCP session has expired, or its server has moved (HTTP 404)", error);
  const serverMessage = status < 500 ? jsonRpcErrorIn(String(error.message)) : undefined;
  if (serverMessage !== undefined) return new Error(serverMessage, { cause: error });
  if (status === 401 || status === 403) return notRun(`its MCP server denied access (HTTP ${status})`, error);
  return outcomeUnknown(`got HTTP ${status} in place of its MCP server's answer`, error);
}

function isFailureToConnect(cause: unknown): boolean {
  if (!isRecord(cause)) return false;
  // A host with several addresses has an error for each.
  if (Array.isArray(cause.errors)) return cause.errors.length > 0 && cause.errors.every(isFailureToConnect);
  if (cause.syscall === "connect" || cause.syscall === "getaddrinfo") return true;
  return typeof cause.code === "string" && NO_CONNECTION_CODE.test(cause.code);
}

/** Version 2 has it as `status`, and version 1 as `code`. The older HTTP+SSE transport has it only in words. */
function httpStatusOf(error: Record<string, unknown>): number | undefined {
  const inWords = /^Error POSTing to endpoint \(HTTP (\d{3})\)/.exec(String(error.message))?.[1];
  const status = error.status ?? error.code ?? Number(inWords);
  return typeof status === "number" && status >= 300 && status < 600 ? status : undefined;
}

/** Both clients put the body of a failed response at the end of their error's message. */
function jsonRpcErrorIn(message: string): string | undefined {
  const body = parseJson(message.slice(message.indexOf("{")));
  if (!isRecord(body) || body.jsonrpc !== "2.0" || !isRecord(body.error)) return undefined;
  return typeof body.error.message === "string" ? body.error.message : undefined;
}

const MAX_PAGES = 1000;

/** Every entry of the server's list, unchecked. Not `client.listTools`, which refuses a page for one bad tool. */
export async function listTools(client: McpClient, signal: AbortSignal | undefined): Promise<unknown[]> {
  const pages: unknown[][] = [];
  const usedCursors = new Set<string | undefined>();
  let cursor: string | undefined;
  do {
    if (usedCursors.has(cursor) || pages.length >= MAX_PAGES) {
      throw new Error("The MCP server's list of tools does not end.");
    }
    usedCursors.add(cursor);
    const page = await fetchPage(client, cursor, signal);
    // An empty cursor is a cursor, but a server that means "no more" by it starts again when it gets one.
    if (cursor === "" && isDeepStrictEqual(page.tools, pages[0])) break;
    pages.push(page.tools);
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  return pages.flat();
}

async function fetchPage(client: McpClient, cursor: string | undefined, signal?: AbortSignal) {
  const request = { method: "tools/list", params: { cursor } };
  const result = await runExchange(client, request.method, signal, (signal) =>
    client.request(request, ANY_RESULT, { signal }),
  );
  const { tools, nextCursor } = isRecord(result) ? result : {};
  if (!Array.isArray(tools)) throw new Error("The MCP server's answer to tools/list has no list of tools.");
  return { tools: tools as unknown[], nextCursor: typeof nextCursor === "string" ? nextCursor : undefined };
}
