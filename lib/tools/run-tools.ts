import type { ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import { clientCalls, type ToolResultPart } from "../messages/blocks.js";
import { documentNames, nameDocument } from "../messages/names.js";
import { notRun, outcomeUnknown } from "../messages/tool-failure.js";
import { copyInput, hasRoundedInteger, TOO_LONG, UNUSABLE_INPUT } from "../messages/tool-input.js";
import { Scope, untilAborted } from "../support/abort.js";
import { limitsOf } from "./limits.js";
import { readReply } from "./reply.js";
import { failureResult, refusalOfReply, successResult } from "./results.js";
import { schedule } from "./schedule.js";
import type { Dispatcher, Reply, RunTool, RunToolsOptions, ToolCall } from "./types.js";

/**
 * Runs the client tool calls of a reply, and resolves to one `toolResult` part for each, in call order.
 * A tool's failure, timeout or abort becomes its error result, and never rejects this.
 */
export async function runTools<Context = unknown>(
  reply: Reply,
  runTool: RunTool<Context>,
  given: RunToolsOptions<Context> = {},
): Promise<ToolResultPart[]> {
  const { parts, stopReason } = readReply(reply, given.stopReason);
  const options = { ...given, stopReason };
  const { rules, around } = runTool as Dispatcher<Context>;
  const { concurrency, maxResultChars } = limitsOf(options);
  const calls = clientCalls(parts).map(toToolCall);
  // A schema that will not compile rejects here, while there is no finished work to lose.
  for (const { name } of calls) await rules?.get(name)?.compile();

  async function answer(call: ToolCall): Promise<ToolResultPart> {
    try {
      return successResult(await dispatch(call, runTool, options), call, maxResultChars);
    } catch (error) {
      return failureResult(error, call, options);
    }
  }

  const alone = ({ name }: ToolCall) => rules?.get(name)?.sequential === true;
  const results = await schedule(calls, { concurrency, alone }, (call, index) =>
    around ? around(call, index, answer) : answer(call),
  );
  const names = documentNames();
  return results.map(({ toolResult }) => ({
    toolResult: { ...toolResult, content: toolResult.content.map((block) => nameDocument(block, names)) },
  }));
}

export function toToolCall({ toolUseId = "", name = "", input }: ToolUseBlock): ToolCall {
  return { toolUseId, name, input: input as ToolCall["input"] };
}

async function dispatch<Context>(
  call: ToolCall,
  runTool: Dispatcher<Context>,
  options: RunToolsOptions<Context>,
) {
  const { toolUseId, name } = call;
  const input = runnableInput(call, options);
  // A declared tool judges its numbers by its schema.
  if (!runTool.rules && hasRoundedInteger(input)) throw notRun(`its input has ${TOO_LONG}`);
  const timeoutMs = runTool.rules?.get(name)?.timeoutMs ?? limitsOf(options).timeoutMs;
  const scope = new Scope(options.signal);
  const { signal } = scope;
  const timedOut = `timed out after ${timeoutMs} ms`;
  scope.limit(timeoutMs, () => new DOMException(`The tool ${timedOut}.`, "TimeoutError"));
  try {
    return await untilAborted(
      runTool(name, input, { toolUseId, signal, context: options.context as Context }),
      signal,
    );
  } catch (error) {
    if (!signal.aborted) throw error;
    throw outcomeUnknown(options.signal?.aborted ? "was cancelled while it ran" : timedOut, error);
  } finally {
    scope.release();
  }
}

/** The tool's own copy of the input. Throws if the call must not start. */
function runnableInput(call: ToolCall, { stopReason, signal }: RunToolsOptions): ToolCall["input"] {
  const refusal = refusalOfReply(stopReason);
  if (refusal) throw refusal;
  if (signal?.aborted) throw notRun("the run was cancelled first", signal.reason);
  const input = copyInput(call.input);
  if (!input) throw notRun(UNUSABLE_INPUT);
  return input;
}
