// To a browser, a sub-agent's call that has paused is one more call of the step, named by the way to its tool.
import type { TranscriptCall } from "../../index.js";

/** Such as `research/refund`. */
export function pathOf({ name, via = [] }: Pick<TranscriptCall, "name" | "via">): string {
  return [...via, name].join("/");
}

/** Each has its path as its name, so that no rule for a bare name can match it. */
export function innerCallsOf(calls: TranscriptCall[]): TranscriptCall[] {
  return calls.flatMap(({ innerCalls = [] }) => innerCalls.map((call) => ({ ...call, name: pathOf(call) })));
}

export function withInnerCalls({ calls }: { calls: TranscriptCall[] }): TranscriptCall[] {
  return [...calls, ...innerCallsOf(calls)];
}
