import type { Schema } from "../tools/schemas/types.js";
import type { WithContext } from "../tools/types.js";
import { EventQueue } from "./event-queue.js";
import type { ConversationEvent } from "./events.js";
import type { ConversationOptions } from "./options.js";
import type { OutputOf } from "./run-conversation.js";
import { throughRunHooks } from "./run-hooks.js";

/**
 * `runConversation` over `ConverseStream`, as events; the last is `end`. The run starts with the iteration. Leaving
 * the iteration stops it, once the tools that have started are done. A failure throws a `ConversationError`.
 */
export function streamConversation<Context = unknown, const Output extends Schema | undefined = undefined>(
  options: WithContext<ConversationOptions<Context, Output>, Context>,
): AsyncIterableIterator<ConversationEvent<OutputOf<Output>>>;
export function streamConversation<Context>(
  options: ConversationOptions<Context>,
): AsyncIterableIterator<ConversationEvent> {
  const queue = new EventQueue((sink) => throughRunHooks(options, sink), options.signal);
  const iterator: AsyncIterableIterator<ConversationEvent> = {
    [Symbol.asyncIterator]: () => iterator,
    next: () => queue.next(),
    return: () => queue.leave(),
  };
  return iterator;
}
