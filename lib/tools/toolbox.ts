import type { ToolConfiguration } from "@aws-sdk/client-bedrock-runtime";
import type { ToolResultPart } from "../support/converse/blocks.js";
import { isRecord } from "../support/values.js";
import { declareTool, toolConfigOf, USE_TOOLS_FROM, type DeclaredTool } from "./declared-tool.js";
import type { Tool } from "./define-tool.js";
import { whyNotReady } from "./execute.js";
import { limitsOf, throughGateway, TOOL_SET, type ToolSet } from "./tool-set.js";
import { prepare } from "./prepare.js";
import { runTools } from "./run-tools.js";
import type { KnownTools, SignaturesOf } from "./signatures.js";
import type { Reply, RunToolsOptions, ToolCall, ToolCallContext } from "./types.js";

/** What every toolbox has. Its functions work destructured. */
export interface ToolboxFor<in Context> {
  /** For a `ConverseCommand`. With no tools it is `undefined`, since Bedrock refuses an empty list. */
  readonly toolConfig: ToolConfiguration | undefined;
  /** Validates the input and runs one tool. It resolves to the tool's own output, and rejects with its error. */
  readonly runTool: (
    name: string,
    input: unknown,
    call: Partial<ToolCallContext> & { context: Context },
  ) => Promise<unknown>;
  /** `runTools` over these tools. A call that would have to wait gets an error result. */
  readonly runTools: (
    reply: Reply,
    options: RunToolsOptions & { context: Context },
  ) => Promise<ToolResultPart[]>;
  /** Checks every schema now, rather than at its first use, and rejects if one will not compile. */
  readonly compile: () => Promise<void>;
  /**
   * A toolbox with just these tools, in this one's order and with its defaults. A hidden tool keeps the gateways to it.
   * It throws for a name that it lacks.
   */
  readonly only: (names: readonly string[]) => this;
  /** A toolbox with these tools after this one's, and with its defaults. */
  readonly with: (tools: readonly Tool[]) => this;
}

/** The same functions, where the tools need no `context`. */
export interface OptionalContext<Context> {
  readonly runTool: (
    name: string,
    input: unknown,
    call?: Partial<ToolCallContext<Context>>,
  ) => Promise<unknown>;
  readonly runTools: (reply: Reply, options?: RunToolsOptions<Context>) => Promise<ToolResultPart[]>;
}

/** Declared tools. */
export type Toolbox<Context = unknown> = ToolboxFor<Context> &
  (undefined extends Context ? OptionalContext<Context> : unknown);

/** The context that serves every one of these tools. */
export type ContextOf<Tools extends readonly Tool<never>[]> = {
  [Index in keyof Tools]: (context: Tools[Index] extends Tool<infer Context> ? Context : never) => void;
}[number] extends (context: infer All) => void
  ? All
  : never;

/** A toolbox that was given a default `context` needs none later. One with a tool for sure has a `toolConfig`. */
export type ToolboxOf<Context, Tools, Defaults> = Toolbox<
  Defaults extends { context: unknown } ? Context | undefined : Context
> &
  (Tools extends readonly [unknown, ...unknown[]] ? { readonly toolConfig: ToolConfiguration } : unknown);

/** A toolbox whose type remembers its tools, for `ChatMessageOf`. */
export type WithTools<Base, Signatures> = KnownTools<Base, Signatures> & Base;

/**
 * Gathers tools; `defaults` are options for every `runTools`.
 * @throws TypeError naming the tool, for a duplicate or illegal name, or a schema whose root is no object.
 */
export function createToolbox<
  Context = unknown,
  const Tools extends readonly unknown[] = readonly Tool<never>[],
>(
  tools: Tools & readonly Tool<Context>[],
  defaults: RunToolsOptions<NoInfer<Context>> & { context: NoInfer<Context> },
): WithTools<Toolbox<Context | undefined>, SignaturesOf<Tools>>;
export function createToolbox<
  Context = unknown,
  const Tools extends readonly unknown[] = readonly Tool<never>[],
>(
  tools: Tools & readonly [Tool<Context>, ...Tool<Context>[]],
  defaults?: RunToolsOptions<NoInfer<Context>>,
): WithTools<Toolbox<Context> & { readonly toolConfig: ToolConfiguration }, SignaturesOf<Tools>>;
export function createToolbox<
  Context = unknown,
  const Tools extends readonly unknown[] = readonly Tool<never>[],
>(
  tools: Tools & readonly Tool<Context>[],
  defaults?: RunToolsOptions<NoInfer<Context>>,
): WithTools<Toolbox<Context>, SignaturesOf<Tools>>;
export function createToolbox<
  const Tools extends readonly Tool<never>[],
  Defaults extends RunToolsOptions<ContextOf<Tools>> = object,
>(
  tools: Tools,
  defaults?: Defaults,
): WithTools<ToolboxOf<ContextOf<Tools>, Tools, Defaults>, SignaturesOf<Tools>>;
export function createToolbox(definitions: readonly Tool[], defaults: RunToolsOptions = {}): Toolbox {
  limitsOf(defaults);
  if (isRecord(definitions)) throw new TypeError(USE_TOOLS_FROM);
  return toolboxOf(definitions.map(declareTool), defaults);
}

function toolboxOf(tools: DeclaredTool[], defaults: RunToolsOptions): Toolbox {
  const byName = new Map<string, DeclaredTool>();
  for (const tool of withGatewaysBound(tools)) {
    const { name } = tool.listing;
    if (byName.has(name)) throw new TypeError(`Tool "${name}" is defined twice. Rename one.`);
    byName.set(name, tool);
  }
  const find: ToolSet["find"] = (name) => byName.get(name);

  async function runTool(name: string, input: unknown, given: Partial<ToolCallContext> = {}) {
    const { toolUseId = crypto.randomUUID(), progress = () => {} } = given;
    const context = given.context ?? defaults.context;
    const signal = given.signal ?? defaults.signal ?? new AbortController().signal;
    const call = throughGateway({ toolUseId, name, input: input as ToolCall["input"] }, { find });
    await find(call.name)?.compile?.();
    const prepared = await prepare(call, { find, options: { ...defaults, context, signal } });
    if (prepared.fate !== "ready") throw whyNotReady(prepared);
    return prepared.tool.run(prepared.input, { ...given, toolUseId, signal, context, progress });
  }

  return {
    toolConfig: toolConfigOf(tools.filter(({ hidden }) => !hidden)),
    runTool: Object.assign(runTool, { [TOOL_SET]: { find, options: defaults } }),
    runTools: (reply: Reply, options?: RunToolsOptions) => runTools(reply, runTool, options),
    async compile() {
      for (const tool of tools) await tool.compile();
    },
    only(names) {
      const missing = names.find((name) => !byName.has(name));
      if (missing !== undefined) throw new TypeError(`The toolbox has no tool ${JSON.stringify(missing)}.`);
      const wanted = new Set(names);
      const needsGateways = names.some((name) => find(name)?.hidden);
      const kept = tools.filter(
        ({ listing, gateway }) => wanted.has(listing.name) || (gateway && needsGateways),
      );
      return toolboxOf(kept, defaults);
    },
    with: (added) => toolboxOf([...tools, ...added.map(declareTool)], defaults),
  };
}

/** A gateway that finds is given the hidden tools of this very toolbox, so that `only` narrows what it finds. */
function withGatewaysBound(tools: DeclaredTool[]): DeclaredTool[] {
  const hiddenTools = tools.filter(({ hidden }) => hidden).map(({ listing }) => listing);
  return tools.map((tool) =>
    tool.gateway === "finds"
      ? { ...tool, run: (input, call) => tool.run(input, { ...call, hiddenTools }) }
      : tool,
  );
}
