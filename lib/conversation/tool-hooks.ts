import type { ToolResultPart } from "../messages/blocks.js";
import { describeError } from "../messages/describe-error.js";
import { readContent } from "../messages/read-messages.js";
import { notRun, outcomeUnknown, resultLost } from "../messages/tool-failure.js";
import { untilAborted } from "../support/abort.js";
import { deepCopy } from "../support/values.js";
import { failureResult, fitResult } from "../tools/results.js";
import type { ToolCall } from "../tools/types.js";
import { HOOK_GRACE_MS, wrap, type Middleware, type StepToolCall } from "./middleware.js";
import type { Run } from "./run.js";

/** Answers a call through the `tool` hooks. What a hook throws becomes the result that the hooks around it see. */
export function throughToolHooks(
  run: Run,
  call: StepToolCall,
  answer: (call: ToolCall) => Promise<ToolResultPart>,
): Promise<ToolResultPart> {
  const { middleware } = run.options;
  if (!middleware?.some((layer) => layer.tool)) return answer(call);
  // What to tell the model about a failure depends on how far the tool has got.
  let explain = (error: unknown) => notRun(describeError(error).replace(/\.$/, ""), error);

  const guarded = (layer: Middleware): Middleware["tool"] =>
    layer.tool &&
    (async (given, next) => {
      try {
        const { toolResult } = (await untilAborted(
          layer.tool?.(given, next),
          run.signal,
          HOOK_GRACE_MS,
        )) as ToolResultPart;
        const content = readContent(toolResult.content, "A middleware's result") as never;
        const status = toolResult.status ?? "success";
        return fitResult({ toolResult: { toolUseId: call.toolUseId, content, status } }, run.toolOptions);
      } catch (error) {
        return failureResult(explain(error), call, run.toolOptions);
      }
    });

  const hooks = wrap(middleware, guarded, async (changed) => {
    explain = (error) => outcomeUnknown(`was given up while it ran (${describeError(error)})`, error);
    const part = await answer(changed);
    explain = resultLost;
    return part;
  });
  return hooks(deepCopy(call));
}
