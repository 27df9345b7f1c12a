import type { LogFollower } from "../../journal/follower.js";
import { Journal } from "../../journal/journal.js";
import { Log } from "../../journal/log.js";
import { StoredJournal } from "../../journal/stored-journal.js";
import type { Lifetime } from "../lifetime.js";
import type { ConversationOptions } from "../options.js";

export function journalFor(options: ConversationOptions, lifetime: Lifetime): Journal {
  const { store, conversationId = "", signal, regenerate, replace } = options;
  if (!store) return new Journal();
  const { savedBy } = lifetime;
  const follower = options.follower as LogFollower | undefined;
  return new StoredJournal(new Log(store, conversationId, { signal, savedBy }), {
    savedBy,
    onFailure: (error) => lifetime.stop(error),
    // A `run` hook may have sent the run to another conversation.
    follower: follower?.conversationId === conversationId ? follower : undefined,
    goesBackTo: regenerate ?? replace,
  });
}
