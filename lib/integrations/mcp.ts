import { hash } from "node:crypto";
import { describeError } from "../support/errors/describe-error.js";
import { LEGAL_TOOL_NAME, legalToolName } from "../support/converse/names.js";
import { isRecord, notify } from "../support/values.js";
import type { Tool } from "../tools/define-tool.js";
import { createToolbox } from "../tools/toolbox.js";
import { callTool, listTools } from "./mcp/requests.js";
import { checkHeaderDeclarations, mirrorsHeaders } from "./mcp/headers.js";
import type { McpClient, McpTool } from "./mcp/types.js";

export type { ClientV1, ClientV2, McpClient, McpTool, RequestOptions } from "./mcp/types.js";

export interface McpToolsOptions {
  /** Goes before each name as it is, such as `"files_"`. It keeps the tools of two servers apart. */
  prefix?: string;
  /** Keeps the tools for which it is true. It sees the server's own names. */
  filter?: (tool: McpTool) => boolean;
  /** Default: every tool that the server does not mark `readOnlyHint: true` or `destructiveHint: false`. */
  needsApproval?: boolean | ((tool: McpTool) => boolean);
  /** Told of each tool that is left out because it cannot be used. Default: `process.emitWarning`. */
  onSkip?: (name: string, error: unknown) => unknown;
  /** Cancels the listing. */
  signal?: AbortSignal;
}

/** A connected MCP client's tools, for `createToolbox`. */
export async function mcpTools(client: McpClient, options: McpToolsOptions = {}): Promise<Tool[]> {
  const { prefix = "", filter = () => true, needsApproval = mayBeDestructive, onSkip = warnOfSkip } = options;
  const tools = new Map<string, Tool>();
  for (const listed of await listTools(client, options.signal)) {
    if (!isNamed(listed)) {
      notify(onSkip, "", new Error("The server lists a tool without a name."));
      continue;
    }
    if (!isForModel(listed) || !filter(listed)) continue;
    const tool: Tool = {
      name: aliasOf(prefix + listed.name),
      description: listed.description ?? listed.title,
      inputSchema: listed.inputSchema,
      // A default is the server's to apply: sent as if the model had chosen it, it can change what a call does.
      applyDefaults: false,
      needsApproval: typeof needsApproval === "function" ? needsApproval(listed) : needsApproval,
      run: (input, call) => callTool(client, listed, input, call),
    };
    try {
      if (tools.has(tool.name)) throw new Error(`The server lists "${listed.name}" twice.`);
      await createToolbox([tool]).compile();
      if (mirrorsHeaders(client)) checkHeaderDeclarations(listed.inputSchema);
      tools.set(tool.name, tool);
    } catch (error) {
      notify(onSkip, listed.name, error);
    }
  }
  return [...tools.values()];
}

/** The toolbox checks the rest of a definition. */
function isNamed(listed: unknown): listed is McpTool {
  return isRecord(listed) && typeof listed.name === "string" && listed.name !== "";
}

/** MCP Apps forbids offering the model a tool that is meant only for the server's own user interface. */
function isForModel({ _meta }: McpTool): boolean {
  const visibility = isRecord(_meta?.ui) ? _meta.ui.visibility : undefined;
  return [visibility ?? "model"].flat().includes("model");
}

/** In the specification, `destructiveHint` is true when it is absent. */
function mayBeDestructive({ annotations }: McpTool): boolean {
  return annotations?.readOnlyHint !== true && annotations?.destructiveHint !== false;
}

function warnOfSkip(name: string, error: unknown): void {
  process.emitWarning(`The MCP tool "${name}" is left out: ${describeError(error)}`, {
    code: "CONVERSE_TOOLS_MCP_TOOL_SKIPPED",
  });
}

/** It depends on this name alone, so stored histories stay right when a server gains or reorders tools. */
function aliasOf(name: string): string {
  if (LEGAL_TOOL_NAME.test(name)) return name;
  return `${legalToolName(name).slice(0, 55)}_${hash("sha256", name, "hex").slice(0, 8)}`;
}
