import { errorResult, type ToolResultPart } from "../../support/converse/blocks.js";
import { readContent } from "../../history/repair/read-messages.js";
import {
  CallPaused,
  describeForModel,
  notRun,
  outcomeUnknown,
  resultLost,
  ToolFailure,
  type ToolOutcome,
} from "../../support/errors/tool-failure.js";
import { onAbort, Scope, untilAborted } from "../../support/abort.js";
import { deepCopy } from "../../support/values.js";
import { withoutStop } from "../../tools/prepare.js";
import { failure, fitResult, type CallResult } from "../../tools/results/results.js";
import type { RunToolsOptions } from "../../tools/types.js";
import { wrap, type Hook, type StepToolCall } from "../hooks.js";
import { HOOK_GRACE_MS } from "../lifetime.js";
import type { Middleware } from "../options.js";
import type { Run } from "../run.js";

interface HookSettings {
  options: RunToolsOptions;
  hasTakenPlace: boolean;
  /** The middleware of the sub-agents that the call was made in. */
  innerLayers: readonly Middleware[] | undefined;
  isPaused: () => boolean;
}

/** Once a run is stopping, as when its reader has left, hooks get this long with no tool at work, to hand a result back. */
const WINDING_UP_MS = 3000;

/**
 * Answers a call through the `tool` hooks. What a hook throws becomes the result that the hooks around it see.
 * `core` can ask whether its result is still wanted, since a hook may call `next` after it has answered.
 */
export async function throughToolHooks(
  run: Run,
  call: StepToolCall,
  { options, hasTakenPlace, innerLayers = [], isPaused }: HookSettings,
  core: (call: StepToolCall, isWanted: () => boolean) => Promise<CallResult>,
): Promise<CallResult> {
  const layers = [...run.middleware, ...innerLayers].filter((layer) => layer.tool);
  if (layers.length === 0) return core(call, () => true);

  // What is true of a failure depends on how far the tool has got.
  let running = 0;
  let hasRun = hasTakenPlace;
  let isAnswered = false;
  let latestOutcome: ToolOutcome | undefined;

  const patience = new Scope(run.lifetime.signal);
  let windingUp: NodeJS.Timeout | undefined;
  function limitIfIdle(): void {
    const { stopping } = run.lifetime;
    clearTimeout(windingUp);
    if (stopping.aborted && running === 0 && !isAnswered)
      windingUp = setTimeout(() => patience.abort(stopping.reason), WINDING_UP_MS);
  }
  const unwatch = onAbort(run.lifetime.stopping, limitIfIdle);

  function explain(error: unknown): ToolFailure {
    if (running > 0) return outcomeUnknown(`was given up while it ran (${describeForModel(error)})`, error);
    if (hasRun) return resultLost(error);
    return error instanceof ToolFailure ? error : notRun(withoutStop(describeForModel(error)), error);
  }

  const guarded =
    (layer: Middleware): Hook<StepToolCall, ToolResultPart> =>
    async (given, next) => {
      try {
        const answering = layer.tool?.(given, next, run.handle);
        const { toolResult } = (await untilAborted(
          answering,
          patience.signal,
          HOOK_GRACE_MS,
        )) as ToolResultPart;
        const content = readContent(
          toolResult.content,
          "A middleware's result",
        ) as ToolResultPart["toolResult"]["content"];
        const status = toolResult.status ?? "success";
        return fitResult({ toolResult: { toolUseId: call.toolUseId, content, status } }, options);
      } catch (error) {
        if (error instanceof CallPaused) throw error;
        const { toolResult, outcome } = failure(explain(error), call, options);
        latestOutcome = outcome;
        return { toolResult };
      }
    };

  const hooked = wrap(layers.map(guarded), async (given) => {
    if (isPaused()) throw new CallPaused();
    running++;
    limitIfIdle();
    const { toolResult, outcome } = await core(given, () => !isAnswered);
    running--;
    limitIfIdle();
    if (isPaused()) throw new CallPaused();
    // A second try that was refused does not undo a first that ran.
    if (outcome !== "not_run" || !hasRun) latestOutcome = outcome;
    hasRun ||= outcome !== "not_run";
    return { toolResult };
  });

  const { toolResult } = await hooked({ ...deepCopy(call), ...(hasTakenPlace && { hasTakenPlace }) }).catch(
    // Only a pause gets past the hooks, and the result of such a call is dropped.
    () => errorResult(call.toolUseId, "The call waits."),
  );
  isAnswered = true;
  clearTimeout(windingUp);
  unwatch();
  patience.release();
  if (toolResult.status === "success") return { toolResult };
  if (running > 0) return { toolResult, outcome: "unknown" };
  return { toolResult, outcome: latestOutcome ?? (hasRun ? "failed" : "not_run") };
}
