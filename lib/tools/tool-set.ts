import { withoutUndefined } from "../support/values.js";
import type { Tool } from "./define-tool.js";
import type { RunTool, RunToolsOptions, ToolCall, ToolCallContext } from "./types.js";

/** What is taken from a tool's definition as it is. */
type Settings =
  "timeoutMs" | "sequential" | "external" | "hidden" | "paged" | "builtIn" | "gateway" | "strict";

/** A tool as `prepare` and `execute` see it: a declared one, or a case of a switch. */
export interface Callable<Context> extends Pick<Tool, Settings> {
  /** Its schema is code, which may make something else of the same input next time. */
  hasLiveSchema?: boolean;
  /** Its checks run the caller's code, a refinement or `needsApproval`, so they get the tool's time limit. */
  mayHang?: boolean;
  /** Rejects if the tool's schema will not compile. */
  compile?: () => Promise<void>;
  /** Gives the input that the tool would get, or throws why it is invalid. */
  validate: (input: Record<string, unknown>) => unknown;
  /** Absent unless the tool is gated. */
  needsApproval?: ((input: unknown, call: ToolCallContext<Context>) => unknown) | undefined;
  run: (input: unknown, call: ToolCallContext<Context>) => unknown;
}

/** The tools that may be called, and how to run them. */
export interface ToolSet<Context> {
  find: (name: string) => Callable<Context> | undefined;
  /** The call that a gateway passes on, or else the same call. */
  inner: (call: ToolCall) => ToolCall;
  options: RunToolsOptions<Context>;
}

/** A toolbox's `runTool` has its tools under this key, so that `runTools` knows it from a switch. */
export const TOOL_SET = Symbol("tools");

/** The tools of a toolbox, given its `runTool`, with `options` over its defaults. */
export function toolSetBehind<Context>(
  runTool: RunTool<Context>,
  options: RunToolsOptions<Context> = {},
): ToolSet<Context> | undefined {
  const tools = (runTool as { [TOOL_SET]?: ToolSet<Context> } | undefined)?.[TOOL_SET];
  return tools && { ...tools, options: { ...tools.options, ...withoutUndefined(options) } };
}

/** Whether a call of it may have to wait for someone. */
export function isGated<Context>(tool: Callable<Context> | undefined): boolean {
  return Boolean(tool?.needsApproval ?? tool?.external);
}
