import { describeError } from "../../support/errors/describe-error.js";
import { notRun, outcomeUnknown } from "../../support/errors/tool-failure.js";
import { isRecord, parseJson } from "../../support/values.js";
import type { Failure } from "./exchange.js";

/** Node's codes for a connection that was never made, apart from those that name their system call. */
const NO_CONNECTION_CODE =
  /^(UND_ERR_CONNECT_TIMEOUT|ERR_TLS_CERT_ALTNAME_INVALID)$|(^|_)CERT(_|$)|LEAF_SIGNATURE/;

/** The error for a call that got neither a result nor an error from its server. Unless it clearly never reached the tool, it may have run. */
export function explainFailure(error: unknown, failure: Failure): Error {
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
