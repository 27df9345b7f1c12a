import { describeError } from "../../support/errors/describe-error.js";
import { outcomeUnknown } from "../../support/errors/tool-failure.js";
import type { ToolContent } from "../../tools/results/tool-content.js";
import type { ToolCallContext } from "../../tools/types.js";
import { ANY_RESULT, runExchange } from "./exchange.js";
import { explainUnanswered } from "./failures.js";
import { readResult } from "./read-result.js";
import type { McpClient, McpTool, RequestOptions } from "./types.js";

/** The toolbox's timeout governs a call, not the client's one minute. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

export async function callTool(
  client: McpClient,
  tool: McpTool,
  input: Record<string, unknown>,
  { signal, progress }: ToolCallContext,
): Promise<ToolContent> {
  const outcome = await runExchange(client, "tools/call", signal, (signal) =>
    send(client, tool, input, { signal, timeout: NO_TIMEOUT_MS, onprogress: progress }),
  );
  switch (outcome.kind) {
    case "result":
      return readResult(outcome.result);
    case "error":
      throw outcome.error;
    case "unfinished":
      throw outcomeUnknown(`could not finish (${describeError(outcome.error)})`, outcome.error);
    case "unanswered":
      throw explainUnanswered(outcome.error);
  }
}

function send(client: McpClient, tool: McpTool, input: Record<string, unknown>, options: RequestOptions) {
  const { name, inputSchema } = tool;
  const params = { name, arguments: input };
  if ("getProtocolEra" in client) {
    // Only `callTool` mirrors `x-mcp-header` properties. It gets no `outputSchema`, since a fault in that would stop the call.
    return client.callTool(params, { ...options, toolDefinition: { name, inputSchema } });
  }
  return client.request({ method: "tools/call", params }, ANY_RESULT, options);
}
