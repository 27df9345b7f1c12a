import type { Tool as ConverseTool } from "@aws-sdk/client-bedrock-runtime";
import { isRecord, parseJson } from "../support/values.js";
import type { Tool } from "./define-tool.js";
import type { Schema } from "./schemas/types.js";
import type { RunTool } from "./types.js";

/**
 * One tool for each `toolSpec` of a `toolConfig`, or of its list of tools, all run by your switch.
 * Other entries, such as cache points and system tools, are passed over.
 */
export function toolsFrom<Context = unknown>(
  toolConfig: { tools: readonly ConverseTool[] | undefined } | readonly ConverseTool[] | undefined,
  runTool: RunTool<Context>,
): Tool<Context>[] {
  const entries: unknown = isRecord(toolConfig) ? toolConfig.tools : toolConfig;
  if (!Array.isArray(entries) || !entries.every(isEntry))
    throw new TypeError(
      "toolsFrom takes a toolConfig, or its list of tools: [{ toolSpec: { name, inputSchema } }].",
    );
  if (typeof runTool !== "function") throw new TypeError("toolsFrom needs the function that runs the tools.");

  return entries.flatMap(({ toolSpec }): Tool<Context>[] => {
    if (!toolSpec) return [];
    const { name = "", description, strict } = toolSpec;
    const json = toolSpec.inputSchema?.json;
    const inputSchema = (typeof json === "string" ? parseJson(json) : json) as Schema;
    return [{ name, description, strict, inputSchema, run: (input, call) => runTool(name, input, call) }];
  });
}

/** A bare spec would otherwise be passed over in silence. */
function isEntry(entry: unknown): entry is ConverseTool {
  return isRecord(entry) && !("name" in entry) && !("function" in entry);
}
