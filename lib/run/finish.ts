import type { Part, Stop } from "../history/parts.js";
import { Scope } from "../support/abort.js";
import { tokensOfBlocks } from "../support/converse/usage.js";
import { ConversationError } from "../support/errors/conversation-error.js";
import { deepCopy } from "../support/values.js";
import { keepDrafts } from "./drafts.js";
import { loop } from "./loop.js";
import type { ConversationOptions } from "./options.js";
import type { ConversationResult, Ending } from "./result.js";
import type { Run } from "./run.js";
import { mayWithdraw } from "./start/decide.js";
import { DEFAULT_IDLE_MS } from "./step/models.js";
import { closeUnstarted } from "./turn/overtaken.js";

type Outcome = Ending["status"] | "aborted" | "failed";

/** Takes a run through the loop, and saves its work however that ends. */
export async function runToEnd(run: Run): Promise<ConversationResult> {
  const readerWatch = watchReader(run);
  const drafting = keepDrafts(run);
  try {
    let ending = await loop(run);
    while (!(await saveRest(run, ending.status).catch((error: unknown) => excuseLastSave(run, error))))
      ending = run.lifetime.wasCancelled ? cancelAfterAll(run) : await loop(run, { goesOn: true });
    const result = resultOf(run, ending);
    run.emit({ type: "end", result });
    return result;
  } catch (error) {
    throw await salvage(run, error);
  } finally {
    clearInterval(drafting);
    readerWatch?.release();
    run.lifetime.release();
  }
}

/** A stop has come as the run ended. Calls that it was about to hand out must not start either. */
function cancelAfterAll(run: Run): Ending {
  const { openTurn } = run.history;
  if (openTurn && run.tally.step > 0 && openTurn.agents.size === 0) closeUnstarted(run, openTurn);
  return { status: "cancelled" };
}

/** Gives `false` if a message has come that changes how the run ends. */
async function saveRest(run: Run, status: Outcome): Promise<boolean> {
  const { journal, history, handover, tally, lifetime } = run;
  const text = run.scannedText || undefined;
  const isAtLimit =
    status === "stopped" || (tally.step > 0 && (status === "max_steps" || status === "token_budget"));
  const by = stoppedBy(run, status);
  if (text || isAtLimit || by) journal.record({ type: "stopped", text, isAtLimit, by });
  handover.remember();
  const hasAnswered = status === "done" && tally.step > 0;
  const mayBeCancelled = status !== "cancelled" && status !== "aborted" && status !== "failed";
  return journal.close(() =>
    lifetime.wasCancelled
      ? mayBeCancelled && history.hasUnansweredQuestion
      : hasAnswered && history.waiting.length > 0 && !lifetime.stopping.aborted,
  );
}

function stoppedBy({ history, lifetime, sink }: Run, status: Outcome): Stop["by"] {
  if (!history.hasUnansweredQuestion) return undefined;
  if (lifetime.wasCancelled) return "request";
  return status === "aborted" && sink?.signal.aborted ? "leaving" : undefined;
}

/** An error invites a retry, and with no `promptId` the log could not tell that from a new question. */
function excuseLastSave({ history, tally, options, warn }: Run, error: unknown): true {
  const isOnlyAnswer = tally.step > 0 && history.parts.at(-1)?.kind === "reply" && !history.openTurn;
  const isInDoubt = error instanceof ConversationError && error.code === "unavailable";
  if (!isOnlyAnswer || !isInDoubt || options.promptId !== undefined) throw error;
  warn({
    code: "not_saved",
    message: "The store failed, so it may not have this answer. It has all that came before.",
  });
  return true;
}

function resultOf({ options, history, tally, handover }: Run, ending: Ending): ConversationResult {
  const promptId = options.store && (options.promptId ?? options.regenerate ?? history.question?.promptId);
  const { totals, response, content } = tally;
  const { compacted } = handover;
  const result = {
    ...ending,
    ...totals,
    content: deepCopy(content),
    messages: handover.messages,
    ...(compacted && { compacted }),
    ...(promptId && { promptId }),
  };
  return Object.defineProperty(result, "response", { value: response, enumerable: false });
}

/** A reader that takes nothing would otherwise keep the lease, and so the conversation, for good. */
function watchReader({ sink, options, lifetime }: Run): Scope | undefined {
  if (!sink || !options.store) return undefined;
  const idleMs = options.timeouts?.idleMs ?? DEFAULT_IDLE_MS;
  const watch = new Scope();
  const stop = () =>
    lifetime.stop(new DOMException(`The reader took nothing for ${idleMs} ms.`, "TimeoutError"));
  watch.limit(idleMs, stop, () => idleMs - sink.idleMs());
  return watch;
}

/** Saves what a failed run had finished, less a question that Bedrock refused, and gives the error to report. */
async function salvage(run: Run, thrown: unknown): Promise<unknown> {
  const { options, history } = run;
  const { stopping } = run.lifetime;
  const isAbort = thrown instanceof ConversationError && thrown.code === "aborted";
  // A save that failed stops the run, and is the real cause.
  const error: unknown = isAbort && stopping.reason instanceof ConversationError ? stopping.reason : thrown;
  const hasAsked = run.tally.step > 0 && mayWithdraw(options, history);
  if (hasAsked && error instanceof ConversationError && refusesQuestion(options, error)) {
    const all = error.code === "context_overflow" && isOutweighed(history.parts);
    run.journal.record({ type: "withdraw", all, restores: true });
  }
  try {
    await saveRest(run, isAbort ? "aborted" : "failed");
  } catch (failure) {
    // Whoever cancels expects the abort, and must hear that the work was not saved.
    if (isAbort) return failure;
  }
  return error;
}

function refusesQuestion({ prompt, store }: ConversationOptions, error: ConversationError): boolean {
  if (error.blamesContent) return prompt !== undefined || store !== undefined;
  // The caller still has the prompt, and a store would send it with every later one.
  return (
    prompt !== undefined && store !== undefined && ["invalid_request", "access_denied"].includes(error.code)
  );
}

/** Unanswered questions share one message. This says whether the earlier ones in it are longer than the newest. */
function isOutweighed(parts: readonly Part[]): boolean {
  const unanswered = parts.slice(parts.findLastIndex(({ kind }) => kind !== "question") + 1);
  const earlier = unanswered.map(({ content }) => tokensOfBlocks(content));
  const newest = earlier.pop() ?? 0;
  return earlier.reduce((sum, tokens) => sum + tokens, 0) > newest;
}
