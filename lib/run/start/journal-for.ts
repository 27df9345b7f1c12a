import type { LogFollower } from "../../journal/follower.js";
import { Journal } from "../../journal/journal.js";
import { Log } from "../../journal/log.js";
import { StoredJournal } from "../../journal/stored-journal.js";
import type { Lifetime } from "../lifetime.js";
import type { ConversationOptions } from "../options.js";
import { parentOf } from "../tally.js";

export function journalFor(options: ConversationOptions, lifetime: Lifetime): Journal {
  const { store, conversationId = "", signal, regenerate, replace } = options;
  if (!store) return parentOf(options.parent)?.journal ?? new Journal();
  const { savedBy } = lifetime;
  const follower = options.follower as LogFollower | undefined;
  return new StoredJournal(new Log(store, conversationId, { signal, savedBy }), {
    savedBy,
    onFailure: (error) => lifetime.stop(error),
    onStop: () => lifetime.cancel(),
    promptId: options.promptId,
    // A `run` hook may have sent the run to another conversation.
    follower: follower?.conversationId === conversationId ? follower : undefined,
    goesBackTo: regenerate ?? replace,
  });
}
