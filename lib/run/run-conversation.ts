import type { Schema, Validated } from "../tools/schemas/types.js";
import type { WithContext } from "../tools/types.js";
import type { ConversationOptions } from "./options.js";
import type { ConversationResult } from "./result.js";
import { RunHooks } from "./run-hooks.js";

/** The type of `result.output` for an `output` option. Inferring a schema from it would overwhelm the compiler. */
export type OutputOf<Output> = NoInfer<Output extends undefined ? undefined : Validated<Output>>;

/**
 * Calls the model and runs its tools until it answers, pauses or meets a limit.
 * @throws ConversationError for anything else. Its `messages` hold the finished work, to go on from.
 */
export function runConversation<Context = unknown, const Output extends Schema | undefined = undefined>(
  options: WithContext<ConversationOptions<Context, Output>, Context>,
): Promise<ConversationResult<OutputOf<Output>>>;
export function runConversation<Context>(options: ConversationOptions<Context>): Promise<ConversationResult> {
  return new RunHooks(options, undefined).throughHooks();
}
