import type { Journal } from "../journal/journal.js";
import type { ConversationEvent } from "./events.js";
import type { History } from "./start/load.js";
import type { Checkpoints, RunHandle } from "./hooks.js";
import type { Lifetime } from "./lifetime.js";
import type { ConversationOptions, Middleware } from "./options.js";
import type { OutputSchema } from "./step/output.js";
import type { Tally } from "./tally.js";

/** What the steps of one run work with. None of it can be assigned: each part changes only through its own methods. */
export interface Run<Context> {
  readonly options: Readonly<ConversationOptions<Context>>;
  readonly middleware: readonly Middleware<Context>[];
  readonly checkpoints: Checkpoints;
  readonly handle: RunHandle<Context>;
  readonly lifetime: Lifetime;
  readonly journal: Journal;
  readonly history: History;
  readonly tally: Tally;
  readonly output: OutputSchema | undefined;
  /** The event is made only if someone listens. */
  readonly emit: (event: ConversationEvent | (() => ConversationEvent)) => void;
  /** Keeps the run from getting ahead of a stream's reader, who may yet leave. */
  readonly waitForReader: () => Promise<void>;
}
