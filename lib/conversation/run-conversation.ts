import { DeadlineReached } from "../bedrock/failures.js";
import { ConversationError } from "../messages/conversation-error.js";
import { describeError } from "../messages/describe-error.js";
import { sumUsage } from "../messages/usage.js";
import { maskSecrets } from "../support/secrets.js";
import { notify } from "../support/values.js";
import type { Schema, Validated } from "../tools/schemas/types.js";
import type { EventSink } from "./events.js";
import { loop } from "./loop.js";
import { wrap } from "./middleware.js";
import type { ConversationOptions } from "./options.js";
import type { ConversationResult, Ending } from "./result.js";
import { Run } from "./run.js";

/** The type of `result.output` for an `output` option. Inferring a schema from it would overwhelm the compiler. */
export type OutputOf<Output> = NoInfer<Output extends undefined ? undefined : Validated<Output>>;

/** A refusal in these words is about what the prompt holds, not about the model or the caller's settings. */
const BLAMES_CONTENT = /messages[./]\d|\b(image|document|video|audio|s3Uri|MIME)|content block/i;

/**
 * Calls the model and runs its tools until it answers, pauses for approval or meets a limit.
 * @throws ConversationError for anything else. Its `messages` hold the finished work, to go on from.
 */
export function runConversation<Context = unknown, const Output extends Schema | undefined = undefined>(
  options: ConversationOptions<Context, Output>,
): Promise<ConversationResult<OutputOf<Output>>> {
  return converse(options as ConversationOptions) as Promise<never>;
}

export async function converse(given: ConversationOptions, sink?: EventSink): Promise<ConversationResult> {
  let latest: Run | undefined;
  const runOnce = async (options: ConversationOptions) => {
    const run = (latest = new Run(options, sink));
    try {
      const result = run.result(await loop(run).catch((error: unknown) => endAtDeadline(run, error)));
      await run.history.save(run.stopReason);
      notify(options.onEvent, { type: "end", result });
      return result;
    } catch (error) {
      throw await salvage(run, error);
    } finally {
      run.release();
    }
  };
  try {
    return await wrap(given.middleware, (layer) => layer.run, runOnce)(given);
  } catch (error) {
    const messages = latest?.history.messages ?? Array.from(given.messages ?? []);
    throw withWork(error, { messages, usage: latest?.usage });
  }
}

function endAtDeadline(run: Run, error: unknown): Ending {
  if (!(error instanceof ConversationError)) throw error;
  // Tokens that a failed model call spent.
  run.usage = sumUsage(run.usage, error.usage);
  if (error.cause instanceof DeadlineReached) return { status: "deadline" };
  throw error;
}

/** Saves what a failed run had finished, less a prompt that Bedrock refused. */
async function salvage(run: Run, error: unknown): Promise<ConversationError> {
  const { code, cause } = error instanceof ConversationError ? error : { code: "internal", cause: error };
  const { history } = run;
  if (code === "context_overflow" && history.hasNewPrompt) history.dropQuestion();
  else if (code === "invalid_request" && BLAMES_CONTENT.test(describeError(cause))) history.dropPrompt();
  else if (code === "invalid_request" || code === "access_denied")
    history.dropPrompt({ onlyFromStore: true });
  // The first failure is the one to report, and its `messages` hold whatever this cannot save.
  if (code !== "conflict") await run.history.save(run.stopReason).catch(() => {});
  return withWork(error, { messages: run.history.messages, usage: run.usage });
}

function withWork(
  error: unknown,
  work: Pick<ConversationError, "messages"> & Partial<Pick<ConversationError, "usage">>,
) {
  if (error instanceof ConversationError) {
    if (error.messages === work.messages) return error;
    return new ConversationError(error.code, error.message, {
      cause: error.cause,
      requestId: error.requestId,
      ...work,
    });
  }
  const message = `The run failed: ${maskSecrets(describeError(error))}. See \`cause\`; to go on, call again with this error's \`messages\`.`;
  return new ConversationError("internal", message, { cause: error, ...work });
}
