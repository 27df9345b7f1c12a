import type { Message } from "@aws-sdk/client-bedrock-runtime";
import type { Schema } from "../tools/schemas/types.js";
import type { WithContext } from "../tools/types.js";
import { EventQueue } from "./event-queue.js";
import type { ConversationEvent } from "./events.js";
import type { ConversationOptions } from "./options.js";
import type { OutputOf } from "./run-conversation.js";
import { RunHooks } from "./run-hooks.js";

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
export function streamConversation<Context>(options: ConversationOptions<Context>): ConversationStream {
  let runs: RunHooks<Context> | undefined;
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
