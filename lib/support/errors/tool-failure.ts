import { ConversationError } from "./conversation-error.js";
import { describeError } from "./describe-error.js";

/** What became of a call that gave no result: it ran and failed, it never started, or it may have taken effect. */
export type ToolOutcome = "failed" | "not_run" | "unknown";

/**
 * A failure that knows its outcome. The model is told the outcome whatever `formatError` makes of the message.
 * Throw one from a tool, for example `new ToolFailure("unknown", "The payment service did not answer.")`.
 */
export class ToolFailure extends Error {
  override readonly name = "ToolFailure";
  readonly outcome: ToolOutcome;

  constructor(outcome: ToolOutcome, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.outcome = outcome;
  }
}

/** The tool ran to its end, so it may well have taken effect, but nobody learns with what result. */
class LostResult extends ToolFailure {}

/** What `next` rejects with in a `tool` hook, so that no hook takes a call that waits for one with a result. */
export class CallPaused extends Error {
  override readonly name = "CallPaused";
  override readonly message = "The call's sub-agent waits for a decision.";
}

class UnknownTool extends ToolFailure {}

/** The outcome of anything that a call can fail with. An ordinary error is `"failed"`. */
export function outcomeOf(error: unknown): ToolOutcome {
  if (error instanceof ToolFailure) return error.outcome;
  return subAgentFailureIn(error)?.toolsRun?.length ? "unknown" : "failed";
}

/** A failed run's own message is for the programmer: it may name roles and accounts, and it advises calling again. */
export function describeForModel(error: unknown): string {
  const failure = subAgentFailureIn(error);
  return failure ? subAgentFailed(failure) : describeError(error);
}

export function subAgentFailed({ code }: ConversationError): string {
  return `The sub-agent failed with the code ${code}.`;
}

/** The error itself, or what a tool has wrapped in it. A `ToolFailure` has been worded for the model already. */
function subAgentFailureIn(error: unknown, depth = 0): ConversationError | undefined {
  if (error instanceof ConversationError && error.toolsRun !== undefined) return error;
  const mayWrap = error instanceof Error && !(error instanceof ToolFailure) && depth < 5;
  return mayWrap ? subAgentFailureIn(error.cause, depth + 1) : undefined;
}

/** A call that never started. `why` completes "The tool did not run: ". */
export function notRun(why: string, cause?: unknown): ToolFailure {
  return new ToolFailure("not_run", `${DID_NOT_RUN.gist}: ${why}.`, { cause });
}

/** A call that may have taken effect. `what` completes "The tool ", as "lost its connection" does. */
export function outcomeUnknown(what: string, cause?: unknown): ToolFailure {
  return new ToolFailure("unknown", `The tool ${what}. ${MAY_HAVE_RUN.sentence}`, { cause });
}

/** A call that ran, but whose result cannot be sent because of `cause`. Its outcome is `"unknown"`. */
export function resultLost(cause: unknown): ToolFailure {
  return new LostResult("unknown", `${DID_RUN.gist}: ${describeForModel(cause)}`, { cause });
}

export function unknownTool(name: string | undefined): ToolFailure {
  return new UnknownTool("not_run", `${NO_SUCH_TOOL.gist}: ${name}`);
}

export function isUnknownTool(error: unknown): boolean {
  return error instanceof UnknownTool;
}

/** What the model has to read about a failure. A text that holds the `gist` already says it. */
interface OutcomeNotice {
  sentence: string;
  gist: string;
}

function notice(gist: string, sentence = `${gist}.`): OutcomeNotice {
  return { gist, sentence };
}

const DID_NOT_RUN = notice("The tool did not run");
const NO_SUCH_TOOL = notice("Unknown tool name", DID_NOT_RUN.sentence);
const MAY_HAVE_RUN = notice("it may have taken effect", "Its outcome is unknown: it may have taken effect.");
const DID_RUN = notice("The tool did run, but its result was not sent");

export function whatRan(names: string[]): OutcomeNotice {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  const list = [...counts].map(([name, count]) => (count > 1 ? `${name} (${count} times)` : name));
  return notice(`These tools of a sub-agent ran, and their effects stand: ${list.join(", ")}`);
}

export function outcomeNoticeOf(error: unknown): OutcomeNotice | undefined {
  const { toolsRun = [] } = subAgentFailureIn(error) ?? {};
  if (toolsRun.length > 0) return whatRan(toolsRun);
  if (error instanceof LostResult) return DID_RUN;
  if (error instanceof UnknownTool) return NO_SUCH_TOOL;
  return { failed: undefined, not_run: DID_NOT_RUN, unknown: MAY_HAVE_RUN }[outcomeOf(error)];
}

/** The outcome that an error result's text states. */
export function outcomeIn(text: string): ToolOutcome {
  const states = (...notices: OutcomeNotice[]) => notices.some(({ gist }) => text.includes(gist));
  if (states(MAY_HAVE_RUN, DID_RUN)) return "unknown";
  return states(DID_NOT_RUN, NO_SUCH_TOOL) ? "not_run" : "failed";
}
