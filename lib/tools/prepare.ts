import { describeError } from "../support/errors/describe-error.js";
import type { PendingCall } from "../support/converse/decisions.js";
import { notRun, ToolFailure, unknownTool } from "../support/errors/tool-failure.js";
import { copyInput, UNUSABLE_INPUT } from "../support/converse/tool-input.js";
import { withTimeout } from "../support/abort.js";
import { limitsOf, type Callable, type ToolSet } from "./tool-set.js";
import { looksLike, validateAsShown } from "./shown-input.js";
import type { ToolCall, ToolCallContext } from "./types.js";

/** A call with its fate. The verdict belongs to this name and this input: a changed call is prepared again. */
export type PreparedCall = { call: ToolCall } & (
  | { fate: "ready"; tool: Callable; input: unknown }
  | { fate: "answered"; error: ToolFailure; hasFailedCheck?: true }
  | { fate: "waiting"; waitsFor: PendingCall["waitsFor"]; input: unknown }
);

/** What is known of a call before its tool is looked at. */
export interface Standing {
  /** Why it must not run. */
  refusal?: ToolFailure | undefined;
  isApproved?: boolean;
  /** The validated input that its approval check, or an approver, has seen. An approval holds for no other. */
  shownInput?: Record<string, unknown> | undefined;
  /** For an external call that has taken place: gives its result, or throws its error. */
  supplied?: () => unknown;
}

export const CANCELLED = "the run was cancelled first";

/** The one gate: no tool runs but on a call that this has found ready. It never rejects. */
export async function prepare(
  call: ToolCall,
  { find, options }: ToolSet,
  { refusal, isApproved, shownInput, supplied }: Standing = {},
): Promise<PreparedCall> {
  const answered = (error: ToolFailure) => ({ call, fate: "answered", error }) as const;
  const tool = find(call.name);
  const written = copyInput(call.input);

  if (refusal) return answered(refusal);
  if (!tool) return answered(unknownTool(call.name));
  if (supplied && tool.external)
    return { call, fate: "ready", tool: { ...tool, run: supplied }, input: written };
  if (!written) return answered(notRun(UNUSABLE_INPUT));
  if (options.signal?.aborted) return answered(notRun(CANCELLED, options.signal.reason));

  let input: unknown;
  let isValid = false;
  const check = async (signal?: AbortSignal) => {
    input = await tool.validate(written);
    isValid = true;
    const isAsShown = !shownInput || looksLike(input, shownInput);
    const asBefore = isAsShown ? { input } : await validateAsShown(tool.validate, written, shownInput);
    if (asBefore) ({ input } = asBefore);
    const context = { toolUseId: call.toolUseId, signal, context: options.context, progress() {} };
    return !(isApproved && asBefore) && tool.needsApproval?.(input, context as ToolCallContext);
  };
  try {
    const needsApproval = await (tool.mayHang
      ? withTimeout(timeoutOf(tool, options), options.signal, check)
      : check());
    if (needsApproval) return { call, fate: "waiting", waitsFor: "approval", input };
    if (tool.external) return { call, fate: "waiting", waitsFor: "result", input };
    return { call, fate: "ready", tool, input };
  } catch (error) {
    if (options.signal?.aborted) return answered(notRun(CANCELLED, error));
    if (isValid) return { ...answered(notRun("its approval check failed", error)), hasFailedCheck: true };
    return answered(error instanceof ToolFailure ? error : notRun(withoutStop(describeError(error)), error));
  }
}

export function timeoutOf(tool: Callable, options: ToolSet["options"]): number {
  return tool.timeoutMs ?? limitsOf(options).timeoutMs;
}

export function withoutStop(sentence: string): string {
  return sentence.replace(/\.$/, "");
}
