import type { Tool, ToolConfiguration } from "@aws-sdk/client-bedrock-runtime";
import { asDocument } from "../../support/converse/blocks.js";
import type { Warn } from "../../support/converse/warnings.js";
import type { JsonSchema } from "../../support/json/json-schema.js";
import { omit } from "../../support/values.js";
import type { Traits } from "./families.js";
import { inlineReferences } from "./inline-references.js";
import type { WireNames } from "./wire-names.js";

/** The tools and the choice as this model takes them. */
export function adaptTools(
  config: ToolConfiguration | undefined,
  { traits, names, warn }: { traits: Traits; names: WireNames; warn: Warn },
): ToolConfiguration | undefined {
  const { tools = [], toolChoice: choice } = config ?? {};
  if (tools.every((tool) => tool.cachePoint)) return undefined;
  const takesChoice = choice?.auto ? traits.choiceAuto : choice?.any ? traits.choiceAny : traits.choiceTool;
  if (choice && !choice.auto && !takesChoice) {
    warn({
      code: "setting_left_out",
      message: "toolChoice was left out of the request: this model refuses it.",
    });
  }
  const toolChoice = choice?.tool ? { tool: { name: names.toWire(choice.tool.name) } } : choice;
  return {
    tools: tools.map((tool) => adaptTool(tool, traits, names)),
    ...(toolChoice && takesChoice && { toolChoice }),
  };
}

function adaptTool(tool: Tool, { strictTools, richSchemas }: Traits, names: WireNames): Tool {
  if (!tool.toolSpec) return tool;
  let { toolSpec } = tool;
  const name = names.toWire(toolSpec.name);
  if (name !== toolSpec.name) toolSpec = { ...toolSpec, name };
  if (!strictTools && "strict" in toolSpec) toolSpec = omit(toolSpec, "strict");
  if (!richSchemas) {
    const root = toolSpec.inputSchema?.json as JsonSchema;
    const { type, properties = {}, required = [] } = inlineReferences(root);
    toolSpec = { ...toolSpec, inputSchema: { json: asDocument({ type, properties, required }) } };
  }
  return { toolSpec };
}
