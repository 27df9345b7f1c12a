import type { ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import { clientCalls, type ToolResultPart } from "../support/converse/blocks.js";
import { documentNames, nameDocument } from "../support/converse/names.js";
import { hasRoundedInteger, TOO_LONG } from "../support/converse/tool-input.js";
import { notRun } from "../support/errors/tool-failure.js";
import { schedule } from "../support/schedule.js";
import { execute, type Running } from "./execute.js";
import { limitsOf, throughGateway, toolSetBehind, type ToolSet } from "./tool-set.js";
import { prepare } from "./prepare.js";
import { readReply } from "./reply.js";
import type { OptionsArgument, Reply, RunTool, RunToolsOptions, ToolCall } from "./types.js";

/**
 * Runs the client tool calls of a reply, and resolves to one `toolResult` part for each, in call order.
 * A tool's failure, timeout or abort becomes its error result, and never rejects this.
 */
export function runTools<Context = unknown>(
  reply: Reply,
  runTool: RunTool<Context>,
  ...options: OptionsArgument<RunToolsOptions<Context>, Context>
): Promise<ToolResultPart[]>;
export async function runTools(
  reply: Reply,
  runTool: RunTool,
  options: RunToolsOptions = {},
): Promise<ToolResultPart[]> {
  const tools = toolSetBehind(runTool, options) ?? switchAsTools(runTool, options);
  const { parts, refusal } = readReply(reply, "stopReason" in options ? options : tools.options);
  const calls = clientCalls(parts).map((call) => throughGateway(toToolCall(call), tools));
  await compileSchemas(calls, tools);

  const running: Running = new Set();
  const results = await inCallOrder(calls, tools, async (call) => {
    const prepared = await prepare(call, tools, { refusal });
    return execute(prepared, tools.options, running);
  });

  const names = documentNames();
  return results.map(({ toolResult }) => ({
    toolResult: { ...toolResult, content: toolResult.content.map((block) => nameDocument(block, names)) },
  }));
}

export function toToolCall({ toolUseId = "", name = "", input }: ToolUseBlock): ToolCall {
  return { toolUseId, name, input: input as ToolCall["input"] };
}

/** A schema that will not compile is the programmer's error. It rejects here, while there is no finished work to lose. */
export async function compileSchemas(calls: ToolCall[], { find }: ToolSet): Promise<void> {
  for (const { name } of calls) await find(name)?.compile?.();
}

/** Starts the calls in order, as many at once as the options and the tools allow. */
export function inCallOrder<Call extends ToolCall, Result>(
  calls: Call[],
  { find, options }: ToolSet,
  work: (call: Call) => Promise<Result>,
): Promise<Result[]> {
  const alone = ({ name }: Call) => find(name)?.sequential === true;
  return schedule(calls, { concurrency: limitsOf(options).concurrency, alone }, work);
}

/** A switch takes any name, and has no schema by which to judge a long number. */
function switchAsTools(runTool: RunTool, options: RunToolsOptions): ToolSet {
  function validate(input: ToolCall["input"]) {
    if (hasRoundedInteger(input)) throw notRun(`its input has ${TOO_LONG}`);
    return input;
  }
  return {
    find: (name) => ({ validate, run: (input, call) => runTool(name, input as ToolCall["input"], call) }),
    options,
  };
}
