import type { Schema } from "../tools/schemas/types.js";
import { EventQueue } from "./event-queue.js";
import type { ConversationEvent } from "./events.js";
import type { ConversationOptions } from "./options.js";
import { converse, type OutputOf } from "./run-conversation.js";

/**
 * `runConversation` over `ConverseStream`, as events; the last is `end`. The run starts with the iteration,
 * and leaving the iteration cancels it. A failure throws a `ConversationError` from the iterator.
 */
export function streamConversation<Context = unknown, const Output extends Schema | undefined = undefined>(
  options: ConversationOptions<Context, Output>,
): AsyncIterableIterator<ConversationEvent<OutputOf<Output>>> {
  const queue = new EventQueue((sink) => converse(options as ConversationOptions, sink), options.signal);
  const iterator: AsyncIterableIterator<ConversationEvent> = {
    [Symbol.asyncIterator]: () => iterator,
    next: () => queue.next(),
    return: () => queue.leave(),
  };
  return iterator as never;
}
