import type { ConverseRequest, Tool, ToolConfiguration } from "@aws-sdk/client-bedrock-runtime";
import { asDocument } from "../../support/converse/blocks.js";
import type { Warn } from "../../support/converse/warnings.js";
import { mapSubschemas, referenced, type JsonSchema } from "../../support/json/json-schema.js";
import { isRecord, omit } from "../../support/values.js";
import type { Traits } from "./families.js";
import { Aliases } from "../../support/converse/names.js";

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
  // The same object is not estimated again.
  return toolSpec === tool.toolSpec ? tool : { toolSpec };
}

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

/** What tools are called in a request to a model that trips over hyphens. Everywhere else they keep their own names. */
export class WireNames extends Aliases {
  constructor(tools: Tool[] = []) {
    const own = tools.flatMap(({ toolSpec }) => toolSpec?.name ?? []);
    super(own, (name = "") => name.replaceAll("-", "_"));
  }
}

/** The copies may come to this many characters, or to this many times the schema's own, whichever is more. */
const ROOM = { chars: 50_000, times: 10 };

/**
 * A schema with a copy in the place of each `$ref`, for a model that follows none. Copies can double with each level,
 * so it takes as many levels as have room. Below those, and where a type contains itself, the schema is open.
 * Input is still validated against the whole schema.
 */
function inlineReferences(root: JsonSchema): JsonSchema {
  const room = Math.max(ROOM.chars, ROOM.times * JSON.stringify(root).length);
  const whole = inlineLevels(root, Infinity, room);
  if (whole.fits) return whole.schema;

  let levels = 0;
  while (inlineLevels(root, levels + 1, room).fits) levels++;
  return inlineLevels(root, levels, room).schema;
}

function inlineLevels(root: JsonSchema, levels: number, room: number): { schema: JsonSchema; fits: boolean } {
  let copiedChars = 0;

  function inline(schema: JsonSchema, path: JsonSchema[]): JsonSchema {
    const own = mapSubschemas(omit(schema, "$ref", "$defs", "definitions"), (inner) => inline(inner, path));
    const target = referenced(schema, root);
    if (!target || path.includes(target) || path.length > levels || copiedChars > room) return own;
    copiedChars += JSON.stringify(target).length;
    return { ...inline(target, [...path, target]), ...own };
  }

  const schema = inline(root, [root]);
  return { schema, fits: copiedChars <= room };
}
