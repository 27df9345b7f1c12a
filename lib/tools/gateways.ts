import { innerCallIn } from "../support/converse/inner-call.js";
import type { DeclaredTool } from "./declared-tool.js";
import type { ToolSet } from "./tool-set.js";
import type { ToolCall } from "./types.js";

/** A gateway that finds is given the hidden tools of this very toolbox, so that `only` narrows what it finds. */
export function withGatewaysBound<Context>(tools: DeclaredTool<Context>[]): DeclaredTool<Context>[] {
  const hiddenTools = tools.filter(({ hidden }) => hidden).map(({ listing }) => listing);
  return tools.map((tool) =>
    tool.gateway === "finds"
      ? { ...tool, run: (input, call) => tool.run(input, { ...call, hiddenTools }) }
      : tool,
  );
}

export function throughGateway<Context>(call: ToolCall, find: ToolSet<Context>["find"]): ToolCall {
  const inner = find(call.name)?.gateway === "calls" ? innerCallIn(call.input) : undefined;
  const tool = inner && find(inner.name);
  return tool && tool.gateway !== "calls" ? { ...call, ...inner } : call;
}
