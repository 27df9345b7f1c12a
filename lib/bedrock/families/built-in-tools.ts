import type { ConverseRequest, Tool } from "@aws-sdk/client-bedrock-runtime";
import { asDocument } from "../../support/converse/blocks.js";
import { isRecord } from "../../support/values.js";

/** Bedrock refuses calls in a history unless the request has a `toolConfig`, and refuses one with no tools. */
const STAND_IN: Tool = {
  toolSpec: {
    name: "no_other_tools",
    description: "Does nothing. Never call it.",
    inputSchema: { json: { type: "object", properties: {} } },
  },
};

/** Declares Anthropic's own tools in its own terms, in place of their `toolSpec`s. */
export function withBuiltInTools(
  request: ConverseRequest,
  builtInOf: (name: string) => object | undefined,
): ConverseRequest {
  const { toolConfig, additionalModelRequestFields: given } = request;
  const builtIns: object[] = [];
  const others: Tool[] = [];
  for (const tool of toolConfig?.tools ?? []) {
    const name = tool.toolSpec?.name;
    // `toolChoice` can name only a `toolSpec`.
    const builtIn = name && name !== toolConfig?.toolChoice?.tool?.name && builtInOf(name);
    if (builtIn) builtIns.push({ ...builtIn, name });
    else others.push(tool);
  }
  if (builtIns.length === 0) return request;

  const fields: Record<string, unknown> = isRecord(given) ? given : {};
  const theirs: unknown[] = Array.isArray(fields.tools) ? fields.tools : [];
  const tools = others.some((tool) => !tool.cachePoint) ? others : [STAND_IN, ...others];
  return {
    ...request,
    toolConfig: { ...toolConfig, tools },
    additionalModelRequestFields: asDocument({ ...fields, tools: [...theirs, ...builtIns] }),
  };
}
