import { describeError } from "../messages/describe-error.js";
import { isApproved, isExternalOutcome, type Decision, type PendingCall } from "../messages/pauses.js";
import { notRun, ToolFailure, unknownTool } from "../messages/tool-failure.js";
import { copyInput, UNUSABLE_INPUT } from "../messages/tool-input.js";
import { withTimeout } from "../support/abort.js";
import { limitsOf } from "./limits.js";
import type { Callable, ToolSet } from "./tool-set.js";
import type { ToolCall, ToolCallContext } from "./types.js";

/** A call with its fate. The verdict belongs to this name and this input: a changed call is prepared again. */
export type PreparedCall<Context> = { call: ToolCall } & (
  | { fate: "ready"; tool: Callable<Context>; input: unknown }
  | { fate: "answered"; error: ToolFailure; hasFailedCheck?: true }
  | { fate: "waiting"; waitsFor: PendingCall["waitsFor"]; input: unknown }
);

/** What is known of a call before its tool is looked at. */
export interface Standing {
  /** Why it must not run, whatever anyone decides. */
  refusal?: ToolFailure | undefined;
  decision?: Decision | undefined;
}

export const CANCELLED = "the run was cancelled first";

/** The one gate: no tool runs but on a call that this has found ready. It never rejects. */
export async function prepare<Context>(
  call: ToolCall,
  { find, options }: ToolSet<Context>,
  standing: Standing = {},
): Promise<PreparedCall<Context>> {
  const answered = (error: ToolFailure) => ({ call, fate: "answered", error }) as const;
  const { decision } = standing;
  const tool = find(call.name);
  const written = copyInput(call.input);

  const refusal = finalRefusal(standing);
  if (refusal) return answered(refusal);
  if (!tool) return answered(unknownTool(call.name));
  if (isExternalOutcome(decision)) {
    if (!tool.external) return answered(notRun("it was not approved"));
    const run = () => ("error" in decision ? rethrow(decision.error) : decision.result);
    return { call, fate: "ready", tool: { ...tool, run }, input: written };
  }
  if (!written) return answered(notRun(UNUSABLE_INPUT));
  if (options.signal?.aborted) return answered(notRun(CANCELLED, options.signal.reason));

  let input: unknown;
  let isValid = false;
  try {
    // Refinements and `needsApproval` are the caller's code, so they get a tool's time limit.
    const needsApproval = await withTimeout(timeoutOf(tool, options), options.signal, async (signal) => {
      input = await tool.validate(written);
      isValid = true;
      const context = { toolUseId: call.toolUseId, signal, context: options.context, progress() {} };
      return !isApproved(decision) && tool.needsApproval?.(input, context as ToolCallContext<Context>);
    });
    if (needsApproval) return { call, fate: "waiting", waitsFor: "approval", input };
    if (tool.external) return { call, fate: "waiting", waitsFor: "result", input };
    return { call, fate: "ready", tool, input };
  } catch (error) {
    if (options.signal?.aborted) return answered(notRun(CANCELLED, error));
    if (isValid) return { ...answered(notRun("its approval check failed", error)), hasFailedCheck: true };
    return answered(error instanceof ToolFailure ? error : notRun(withoutStop(describeError(error)), error));
  }
}

/** A refusal that no change to the call could lift. */
export function finalRefusal({ refusal, decision }: Standing): ToolFailure | undefined {
  if (refusal || !decision || isApproved(decision) || isExternalOutcome(decision)) return refusal;
  const { reason } = decision as { reason?: string };
  return notRun(
    reason ? `it was not approved. Reason: ${withoutStop(String(reason))}` : "it was not approved",
  );
}

export function timeoutOf<Context>(tool: Callable<Context>, options: ToolSet<Context>["options"]): number {
  return tool.timeoutMs ?? limitsOf(options).timeoutMs;
}

export function withoutStop(sentence: string): string {
  return sentence.replace(/\.$/, "");
}

function rethrow(error: unknown): never {
  throw error;
}
