import { notRun, outcomeUnknown, type ToolFailure } from "../support/errors/tool-failure.js";
import { withTimeout } from "../support/abort.js";
import { notify } from "../support/values.js";
import { CANCELLED, timeoutOf, type PreparedCall } from "./prepare.js";
import { failure, success, type CallResult } from "./results/results.js";
import type { RunToolsOptions } from "./types.js";

/** The tools of one turn that have not returned yet, which includes any that timed out and go on regardless. */
export type Running = Set<{ sequential?: boolean | undefined }>;

const WOULD_OVERLAP = "an earlier call of this turn is still running, and the two must not overlap";

/** Runs a call that is ready, and gives any other its error result. It never rejects. */
export async function execute(
  prepared: PreparedCall,
  options: RunToolsOptions,
  running: Running,
): Promise<CallResult> {
  const { call } = prepared;
  if (prepared.fate !== "ready") return failure(whyNotReady(prepared), call, options);
  if (options.signal?.aborted) return failure(notRun(CANCELLED, options.signal.reason), call, options);

  const { tool, input } = prepared;
  // A sequential call starts only alone, and nothing starts beside it, so one of those running speaks for all.
  const [other] = running;
  if (other && (other.sequential || tool.sequential)) return failure(notRun(WOULD_OVERLAP), call, options);

  const timeoutMs = timeoutOf(tool, options);
  let toolSignal: AbortSignal | undefined;
  let isRunning = true;
  const progress = (data: unknown) => {
    if (isRunning) notify(options.onProgress, data, call);
  };
  try {
    const output = await withTimeout(timeoutMs, options.signal, async (signal) => {
      toolSignal = signal;
      const mark = { sequential: tool.sequential };
      running.add(mark);
      try {
        const context = options.context;
        return await tool.run(input, { toolUseId: call.toolUseId, signal, context, progress });
      } finally {
        running.delete(mark);
      }
    });
    return success(output, call, options);
  } catch (error) {
    const what = options.signal?.aborted ? "was cancelled while it ran" : `timed out after ${timeoutMs} ms`;
    return failure(toolSignal?.aborted ? outcomeUnknown(what, error) : error, call, options);
  } finally {
    isRunning = false;
  }
}

/** For where there is no way to wait. */
export function whyNotReady(prepared: Exclude<PreparedCall, { fate: "ready" }>): ToolFailure {
  if (prepared.fate === "answered") return prepared.error;
  return notRun(prepared.waitsFor === "approval" ? "it needs approval" : "it is external, and has no result");
}
