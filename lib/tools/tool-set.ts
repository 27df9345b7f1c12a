import { innerCallIn } from "../support/converse/tool-input.js";
import { withoutUndefined } from "../support/values.js";
import type { Tool } from "./define-tool.js";
import type { RunTool, RunToolsOptions, ToolCall, ToolCallContext } from "./types.js";

/** What is taken from a tool's definition as it is. */
type Settings =
  "timeoutMs" | "sequential" | "external" | "hidden" | "paged" | "builtIn" | "gateway" | "strict";

/** A tool as `prepare` and `execute` see it: a declared one, or a case of a switch. */
export interface Callable extends Pick<Tool, Settings> {
  /** Its schema is code, which may make something else of the same input next time. */
  hasLiveSchema?: boolean;
  /** Its checks run the caller's code, a refinement or `needsApproval`, so they get the tool's time limit. */
  mayHang?: boolean;
  /** The options of its sub-agent, if its `run` is an `agentTool`'s own. */
  agent?: object | undefined;
  /** Rejects if the tool's schema will not compile. */
  compile?: () => Promise<void>;
  /** Gives the input that the tool would get, or throws why it is invalid. */
  validate: (input: Record<string, unknown>) => unknown;
  /** Absent unless the tool is gated. */
  needsApproval?: ((input: unknown, call: ToolCallContext) => unknown) | undefined;
  run: (input: unknown, call: ToolCallContext) => unknown;
}

/** The tools that may be called, and how to run them. */
export interface ToolSet {
  find: (name: string) => Callable | undefined;
  options: RunToolsOptions;
}

/** A toolbox's `runTool` has its tools under this key, so that `runTools` knows it from a switch. */
export const TOOL_SET = Symbol("tools");

/** An `agentTool`'s `run` has its options under this key. A function that wraps it has not, so it cannot be resumed. */
export const AGENT = Symbol("agent");

/** The tools of a toolbox, given its `runTool`, with `options` over its defaults. */
export function toolSetBehind(runTool: RunTool, options: RunToolsOptions = {}): ToolSet | undefined {
  const tools = (runTool as { [TOOL_SET]?: ToolSet } | undefined)?.[TOOL_SET];
  return tools && { ...tools, options: { ...tools.options, ...withoutUndefined(options) } };
}

/** Whether a call of it may have to wait for someone. */
export function isGated(tool: Callable | undefined): boolean {
  return Boolean(tool?.needsApproval ?? tool?.external);
}

/** The call that a gateway passes on, or else the same call. */
export function throughGateway(call: ToolCall, { find }: Pick<ToolSet, "find">): ToolCall {
  const inner = find(call.name)?.gateway === "calls" ? innerCallIn(call.input) : undefined;
  const tool = inner && find(inner.name);
  return tool && tool.gateway !== "calls" ? { ...call, ...inner } : call;
}

/** The limits in force. A wrong one is the programmer's error, and is thrown before any tool runs. */
export function limitsOf(options: Pick<RunToolsOptions, "concurrency" | "timeoutMs" | "maxResultChars">) {
  const { concurrency = 8, timeoutMs = 300_000, maxResultChars = 100_000 } = options;
  checkLimit("concurrency", concurrency);
  checkLimit("timeoutMs", timeoutMs);
  checkLimit("maxResultChars", maxResultChars);
  return { concurrency, timeoutMs, maxResultChars };
}

function checkLimit(name: string, value: unknown): void {
  if (!(typeof value === "number" && value >= 1)) throw new RangeError(`${name} must be 1 or more.`);
}
