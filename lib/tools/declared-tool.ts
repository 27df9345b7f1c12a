import type { ToolConfiguration, ToolSpecification } from "@aws-sdk/client-bedrock-runtime";
import { asDocument, isBlank } from "../support/converse/blocks.js";
import { LEGAL_TOOL_NAME, NOT_RUN_SUFFIX } from "../support/converse/names.js";
import { copyJson } from "../support/converse/tool-input.js";
import { notRun } from "../support/errors/tool-failure.js";
import { frozenCopy, isRecord } from "../support/values.js";
import { checkRun, type Tool } from "./define-tool.js";
import { isStandard } from "./schemas/standard-schema.js";
import { STRICT_LIMITS, strictSchema } from "./schemas/strict.js";
import { listProblems, Validator } from "./schemas/validator.js";
import { AGENT, type Callable } from "./tool-set.js";
import type { ToolListing } from "./types.js";

/** A tool whose definition has been checked. */
export interface DeclaredTool extends Callable {
  listing: ToolListing;
  compile: () => Promise<void>;
}

export const USE_TOOLS_FROM =
  "createToolbox takes a list of tools. To use toolSpecs, write createToolbox(toolsFrom(toolConfig, runTool)).";

export function declareTool(definition: Tool): DeclaredTool {
  if (isToolSpec(definition)) throw new TypeError(USE_TOOLS_FROM);
  const { name, inputSchema, timeoutMs, sequential, external, applyDefaults, needsApproval, builtIn } =
    definition;
  const tool = `Tool ${JSON.stringify(name)}`;
  if (typeof name !== "string" || !LEGAL_TOOL_NAME.test(name)) {
    throw new TypeError(`${tool} has an illegal name. Use 1 to 64 letters, digits, "_" or "-".`);
  }
  if (name.endsWith(NOT_RUN_SUFFIX)) throw new TypeError(`${tool} ends in a reserved suffix. Rename it.`);
  if (timeoutMs !== undefined && !(timeoutMs >= 1))
    throw new RangeError(`${tool} needs a timeoutMs from 1 up.`);
  if (builtIn !== undefined && typeof builtIn?.type !== "string")
    throw new TypeError(`${tool} needs a builtIn such as { type: "bash_20250124" }.`);
  checkRun(definition);

  const validator = new Validator(inputSchema, { label: `${tool}: its inputSchema`, applyDefaults });
  const shared = validator.shownAsObject;
  if (!shared) throw new TypeError(`${tool} needs an inputSchema whose root is { type: "object" }.`);
  // What a caller changes in one toolbox must not reach another. Hidden tools are too many to copy each time.
  const shownSchema = definition.hidden ? frozenCopy(shared) : (copyJson(shared) as typeof shared);

  // A `Tool` hides its input's type as `never`. Only validated input gets as far as these two functions.
  const check: Callable["needsApproval"] = (input, call) =>
    typeof needsApproval === "function" ? needsApproval(input as never, call) : true;
  return {
    listing: { name, description: definition.description, inputSchema: shownSchema },
    strict: definition.strict,
    hidden: definition.hidden,
    paged: definition.paged,
    builtIn,
    gateway: definition.gateway,
    timeoutMs,
    sequential,
    external,
    agent: (definition.run as { [AGENT]?: object } | undefined)?.[AGENT],
    hasLiveSchema: isStandard(inputSchema),
    mayHang: isStandard(inputSchema) || typeof needsApproval === "function",
    compile: () => validator.compile(),
    async validate(input) {
      const verdict = await validator.validate(input);
      if (verdict.problems) throw notRun(`its input is invalid. ${listProblems(verdict.problems)}`);
      return verdict.value;
    },
    needsApproval: needsApproval ? check : undefined,
    run: (input, call) => definition.run?.(input as never, call),
  };
}

/** With its wrapper or without. As a schema, a bare `{ json }` would take any input. */
function isToolSpec(definition: object): boolean {
  const { inputSchema } = definition as { inputSchema?: unknown };
  return "toolSpec" in definition || (isRecord(inputSchema) && Object.keys(inputSchema).join() === "json");
}

/** With no tools it is `undefined`, since Bedrock refuses an empty list. */
export function toolConfigOf(tools: DeclaredTool[]): ToolConfiguration | undefined {
  const room = { ...STRICT_LIMITS };
  const specs = tools.map(({ strict, listing: { name, description, inputSchema } }) => {
    const strictForm = strict && room.tools > 0 ? strictSchema(inputSchema) : undefined;
    const isStrict = strictForm && strictForm.optionalProperties <= room.optionalProperties;
    if (isStrict) {
      room.tools--;
      room.optionalProperties -= strictForm.optionalProperties;
    }
    const toolSpec: ToolSpecification = {
      name,
      ...(!isBlank(description) && { description }),
      inputSchema: { json: asDocument(isStrict ? strictForm.schema : inputSchema) },
      // Models without strict mode refuse even `strict: false`.
      ...(isStrict && { strict: true }),
    };
    return { toolSpec };
  });
  return specs.length > 0 ? { tools: specs } : undefined;
}
