import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { clientCalls } from "../messages/blocks.js";
import { invalidRequest } from "../messages/conversation-error.js";
import { describeError } from "../messages/describe-error.js";
import { notRun } from "../messages/tool-failure.js";
import { deepCopy } from "../support/values.js";
import { runCheckedTool } from "../tools/checked-tool.js";
import { limitsOf } from "../tools/limits.js";
import { failureResult, refusalOfReply } from "../tools/results.js";
import { runTools, toToolCall } from "../tools/run-tools.js";
import type { Dispatcher, ToolCall } from "../tools/types.js";
import type { Decision } from "./approval.js";
import type { StepToolCall } from "./middleware.js";
import type { Run } from "./run.js";
import { throughToolHooks } from "./tool-hooks.js";

/** For saving the results, and for clocks that differ between hosts. */
const CLAIM_MARGIN_MS = 5000;

/** A model's turn, made sendable, with what is known about each call by `toolUseId`. */
export interface Turn {
  content: ContentBlock[];
  /** Their input is the history's own, so anyone outside the loop gets a copy. */
  calls: StepToolCall[];
  /** Calls that must not run whatever anyone decides. */
  refusals: Map<string, Error>;
  decisions: Map<string, Decision>;
}

/** A schema that will not compile fails the run: that is for the programmer to hear, not for the model. */
export async function compileSchema(owner: { compile(): Promise<unknown> } | undefined): Promise<void> {
  try {
    await owner?.compile();
  } catch (error) {
    throw invalidRequest(describeError(error), error);
  }
}

export async function toTurn(
  run: Run,
  { content, flaws }: { content: ContentBlock[]; flaws: Map<string, string> },
): Promise<Turn> {
  const calls = clientCalls(content).map((call, index) => ({ ...toToolCall(call), step: run.steps, index }));
  const refusals = new Map<string, Error>();
  for (const { toolUseId, name } of calls) {
    const flaw = flaws.get(toolUseId);
    const refusal = refusalOfReply(run.stopReason) ?? (flaw && new Error(flaw));
    if (refusal) refusals.set(toolUseId, refusal);
    await compileSchema(run.tools.get(name));
  }
  return { content, calls, refusals, decisions: new Map() };
}

/** Records the turn and answers each of its calls. With a store, no tool starts before the turn is claimed. */
export async function answerTurn(run: Run, turn: Turn): Promise<void> {
  // A turn resumed from an earlier run is in the history already.
  const unrecorded = run.steps === 0 ? [] : turn.content;
  if (turn.calls.length === 0) return run.history.add("assistant", unrecorded);
  await run.waitForReader();
  const claimedUntil = Math.min(Date.now() + longestRunMs(run, turn), run.endsAt) + CLAIM_MARGIN_MS;
  await run.history.claim(unrecorded, claimedUntil);
  const dispatcher = dispatcherFor(run, turn, run.log ? claimedUntil : Infinity);
  const results = await runTools(turn.content, dispatcher, run.toolOptions);
  run.history.add("user", run.repairer.results(results));
}

function longestRunMs({ tools, toolOptions }: Run, { calls }: Turn): number {
  const { timeoutMs, concurrency } = limitsOf(toolOptions);
  const longestMs = calls.reduce((ms, { name }) => Math.max(ms, tools.get(name)?.timeoutMs ?? timeoutMs), 0);
  const width = calls.some(({ name }) => tools.get(name)?.sequential)
    ? 1
    : Math.min(concurrency, calls.length);
  return Math.min(longestMs * Math.ceil(calls.length / width), Number.MAX_SAFE_INTEGER);
}

function dispatcherFor(run: Run, turn: Turn, claimedUntil: number): Dispatcher<unknown> {
  const dispatcher: Dispatcher<unknown> = (name, input, call) => {
    // A slow hook can outlast the claim, and another run may have closed the call by then.
    if (Date.now() >= claimedUntil) throw notRun("it waited too long to start");
    const approved = turn.decisions.get(call.toolUseId)?.approved === true;
    return runCheckedTool(run.tools, { name, input, approved }, call);
  };
  dispatcher.rules = run.tools;
  dispatcher.around = async (call, index, answer) => {
    const { toolUseId, name } = call;
    run.emit({ type: "tool_call", ...deepCopy(call) });
    const refusal = refusalOf(run, turn, call);
    const part = refusal
      ? failureResult(refusal, call, run.toolOptions)
      : await throughToolHooks(run, { ...call, step: run.steps, index }, answer);
    const { status, content } = part.toolResult;
    run.emit({
      type: "tool_result",
      toolUseId,
      name,
      status,
      content: deepCopy(content),
    });
    return part;
  };
  return dispatcher;
}

export function hasTimeFor({ tools, endsAt }: Run, name: string): boolean {
  return Date.now() + (tools.get(name)?.timeoutMs ?? 0) <= endsAt;
}

function refusalOf(
  run: Run,
  { refusals, decisions }: Turn,
  { toolUseId, name }: ToolCall,
): Error | undefined {
  const decision = decisions.get(toolUseId);
  if (refusals.has(toolUseId)) return refusals.get(toolUseId);
  if (decision && decision.approved !== true) {
    return notRun(
      `it was not approved${decision.reason ? `. Reason: ${String(decision.reason).replace(/\.$/, "")}` : ""}`,
    );
  }
  if (run.signal.aborted) return notRun("the run was cancelled first", run.signal.reason);
  if (hasTimeFor(run, name)) return undefined;
  run.isOutOfTime = true;
  return notRun("too little time was left before the deadline. Call it again");
}
