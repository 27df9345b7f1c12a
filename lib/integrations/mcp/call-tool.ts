import type { ToolContent } from "../../tools/results/tool-content.js";
import type { ToolCallContext } from "../../tools/types.js";
import { ANY_RESULT, runExchange } from "./exchange.js";
import { explainFailure } from "./failures.js";
import { readResult } from "./read-result.js";
import type { McpClient, McpTool } from "./types.js";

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
