import type { Message } from "@aws-sdk/client-bedrock-runtime";
import type { Schema, Validated } from "../tools/schemas/types.js";
import type { WithContext } from "../tools/types.js";
import { EventQueue } from "./event-queue.js";
import type { ConversationEvent } from "./events.js";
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
export function runConversation(options: ConversationOptions): Promise<ConversationResult> {
  return new RunHooks(options, undefined).throughHooks();
}

export interface ConversationStream<Output = unknown> extends AsyncIterableIterator<
  ConversationEvent<Output>
> {
  /** The history so far. Once you have left the iteration, it holds all the work that was finished. */
  readonly messages: Message[];
}

/**
 * `runConversation` over `ConverseStream`, as events; the last is `end`. The run starts with the iteration. Leaving
 * the iteration stops it, once the tools that have started are done. A failure throws a `ConversationError`.
 */
export function streamConversation<Context = unknown, const Output extends Schema | undefined = undefined>(
  options: WithContext<ConversationOptions<Context, Output>, Context>,
): ConversationStream<OutputOf<Output>>;
export function streamConversation(options: ConversationOptions): ConversationStream {
  let runs: RunHooks | undefined;
  const queue = new EventQueue((sink) => {
    runs = new RunHooks(options, sink);
    return runs.throughHooks();
  }, options.signal);
  const iterator: ConversationStream = {
    [Symbol.asyncIterator]: () => iterator,
    next: () => queue.next(),
    return: () => queue.leave(),
    get messages() {
      return runs?.work.messages ?? Array.from(options.messages ?? []);
    },
  };
  return iterator;
}
