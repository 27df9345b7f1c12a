import type { ToolConfiguration, ToolSpecification } from "@aws-sdk/client-bedrock-runtime";
import { isBlank, type ToolResultPart } from "../messages/blocks.js";
import { CheckedTool, runCheckedTool } from "./checked-tool.js";
import type { Tool } from "./define-tool.js";
import { limitsOf } from "./limits.js";
import { runTools } from "./run-tools.js";
import { STRICT_LIMITS, strictSchema } from "./schemas/strict.js";
import type { Reply, RunToolsOptions, ToolCallContext } from "./types.js";

/** Declared tools. Its functions work destructured. */
export interface Toolbox<Context = unknown> {
  /** For a `ConverseCommand`. With no tools it is `undefined`, since Bedrock refuses an empty list. */
  readonly toolConfig: ToolConfiguration | undefined;
  /** Validates the input and runs one tool. It resolves to the tool's own output, and rejects with its error. */
  readonly runTool: (
    name: string,
    input: unknown,
    call?: Partial<ToolCallContext<Context>>,
  ) => Promise<unknown>;
  /** `runTools` over these tools. A call that needs approval gets an error result. */
  readonly runTools: (reply: Reply, options?: RunToolsOptions<Context>) => Promise<ToolResultPart[]>;
  /** Compiles every schema now, rather than at its first use, and rejects if one will not compile. */
  readonly compile: () => Promise<void>;
  readonly tools: ReadonlyMap<string, CheckedTool<Context>>;
  readonly defaults: RunToolsOptions<Context>;
}

/**
 * Gathers tools; `defaults` are options for every `runTools`.
 * @throws TypeError naming the tool, for a duplicate or illegal name, or a schema whose root is no object.
 */
export function createToolbox<Context = unknown>(
  tools: readonly [Tool<Context>, ...Tool<Context>[]],
  defaults?: RunToolsOptions<NoInfer<Context>>,
): Toolbox<Context> & { readonly toolConfig: ToolConfiguration };
export function createToolbox<Context = unknown>(
  tools: readonly Tool<Context>[],
  defaults?: RunToolsOptions<NoInfer<Context>>,
): Toolbox<Context>;
export function createToolbox<Context>(
  definitions: readonly Tool<Context>[],
  defaults: RunToolsOptions<Context> = {},
): Toolbox<Context> {
  limitsOf(defaults);
  const tools = new Map<string, CheckedTool<Context>>();
  for (const definition of definitions) {
    if (tools.has(definition.name))
      throw new TypeError(`Tool "${definition.name}" is defined twice. Rename one.`);
    tools.set(definition.name, new CheckedTool(definition));
  }

  function runTool(name: string, input: unknown, call: Partial<ToolCallContext<Context>> = {}) {
    const { toolUseId = crypto.randomUUID() } = call;
    const context = (call.context ?? defaults.context) as Context;
    const signal = call.signal ?? defaults.signal ?? new AbortController().signal;
    return runCheckedTool(tools, { name, input, approved: false }, { toolUseId, signal, context });
  }
  runTool.rules = tools;

  return {
    toolConfig: toolConfigOf([...tools.values()]),
    runTool,
    runTools: (reply, options = {}) => runTools(reply, runTool, withDefaults(defaults, options)),
    async compile() {
      for (const tool of tools.values()) await tool.compile();
    },
    tools,
    defaults,
  };
}

export function withDefaults<Context>(defaults: RunToolsOptions<Context>, options: RunToolsOptions<Context>) {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return { ...defaults, ...Object.fromEntries(given) } as RunToolsOptions<Context>;
}

function toolConfigOf<Context>(tools: CheckedTool<Context>[]): ToolConfiguration | undefined {
  const room = { ...STRICT_LIMITS };
  const specs = tools.map(({ definition: { name, description, strict }, sendableSchema }) => {
    const strictForm = strict && room.tools > 0 ? strictSchema(sendableSchema) : undefined;
    const isStrict = strictForm && strictForm.optionalProperties <= room.optionalProperties;
    if (isStrict) {
      room.tools--;
      room.optionalProperties -= strictForm.optionalProperties;
    }
    const toolSpec: ToolSpecification = {
      name,
      ...(!isBlank(description) && { description }),
      inputSchema: { json: (isStrict ? strictForm.schema : sendableSchema) as never },
      // Models without strict mode refuse even `strict: false`.
      ...(isStrict && { strict: true }),
    };
    return { toolSpec };
  });
  return specs.length > 0 ? { tools: specs } : undefined;
}
