import { Journal } from "../journal/journal.js";
import { onAbort } from "../support/abort.js";
import {
  abortedBy,
  ConversationError,
  GO_ON,
  type ConversationErrorDetails,
} from "../support/errors/conversation-error.js";
import { describeError } from "../support/errors/describe-error.js";
import { maskSecrets } from "../support/errors/secrets.js";
import { HookMessages } from "../view/hook-messages.js";
import type { EventSink } from "./events.js";
import { runToEnd } from "./finish.js";
import { OWN, wrap, type Next, type OwnHandle, type RunHandle } from "./hooks.js";
import { HOOK_GRACE_MS, Lifetime } from "./lifetime.js";
import type { AnyOptions, ConversationOptions } from "./options.js";
import type { ConversationResult } from "./result.js";
import { Run } from "./run.js";
import { checkFields } from "./start/check-options.js";
import { parentOf, Tally } from "./tally.js";

/** How long a `run` hook may work on the outcome of a run that was cancelled. */
const AFTER_RUN_GRACE_MS = 1000;

/** The `run` hooks of one call, around the runs that they start. Mostly there is one. */
export class RunHooks {
  readonly #handle: RunHandle;
  readonly #active = new Set<Promise<unknown>>();
  #latest: Run | undefined;
  /** Of the hooks themselves. */
  #lifetime: Lifetime | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isOver = false;

  constructor(
    private readonly given: ConversationOptions,
    private readonly sink: EventSink | undefined,
  ) {
    this.#handle = this.#handleOn(() => this.#latest);
  }

  get work() {
    const untouched = new Tally(this.given.modelId ?? "").totals;
    return this.#latest?.work ?? { messages: Array.from(this.given.messages ?? []), ...untouched };
  }

  /** Runs the loop inside the `run` hooks, which may start it any number of times. */
  async throughHooks(): Promise<ConversationResult> {
    const { given } = this;
    try {
      // A `run` hook may supply or mend the other options, but these are in use before any hook is.
      checkFields({ middleware: given.middleware, signal: given.signal, parent: given.parent });
      const layers = given.middleware?.filter((layer) => layer.run) ?? [];
      if (layers.length === 0) return await this.#start(given);
      const hooked = wrap<ConversationOptions, ConversationResult>(
        layers.map(
          (layer) => (options, next) =>
            layer.run!(options, next as Next<AnyOptions, ConversationResult>, this.#handle),
        ),
        (options) => this.#start(options),
      );
      return await Promise.race([this.#givenUp(), hooked(given)]);
    } catch (error) {
      const failure = withWork(error, { ...this.work, toolsRun: [...(this.#latest?.tally.toolsRun ?? [])] });
      parentOf(given.parent)?.noteFailure(failure);
      throw failure;
    } finally {
      this.#isOver = true;
      clearTimeout(this.#timer);
      this.#lifetime?.release();
    }
  }

  async #start(options: ConversationOptions): Promise<ConversationResult> {
    if (this.#isOver) throw abortedBy(this.#lifetime?.stopping.reason);
    const { checkpoints = options.checkpoints } = this.given;
    // Two runs at once must not see each other's context.
    const isAlone = this.#active.size === 0;
    const run = new Run({ ...options, checkpoints }, this.sink, (own) =>
      isAlone ? this.#handle : this.#handleOn(() => own),
    );
    if (isAlone) this.#latest = run;
    const running = runToEnd(run);
    this.#active.add(running);
    try {
      return await running;
    } catch (error) {
      throw withWork(error, { ...run.work, toolsRun: [...run.tally.toolsRun] });
    } finally {
      this.#active.delete(running);
    }
  }

  /** Settles only once the hooks have outlasted the signal or the deadline. A loop that is still saving is waited for. */
  async #givenUp(): Promise<ConversationResult> {
    const lifetime = this.#hooksLifetime();
    await new Promise<void>((resolve) => onAbort(lifetime.stopping, resolve));
    do {
      await Promise.allSettled(this.#active);
      const graceMs = this.#latest
        ? Math.min(AFTER_RUN_GRACE_MS, lifetime.savedBy - Date.now())
        : HOOK_GRACE_MS;
      if (!this.#isOver) await new Promise((resolve) => (this.#timer = setTimeout(resolve, graceMs)));
    } while (this.#active.size > 0);

    if (!lifetime.wasStoppedByDeadline) throw abortedBy(lifetime.stopping.reason);
    return { ...this.work, content: [], status: "deadline" };
  }

  #hooksLifetime(): Lifetime {
    this.#lifetime ??= new Lifetime(this.given, [this.given.signal], this.sink?.signal);
    return this.#lifetime;
  }

  #handleOn(current: () => Run | undefined): OwnHandle {
    const signal = () => (current()?.lifetime ?? this.#hooksLifetime()).signal;
    const context = () => (current() ?? this.given).context;
    const work = () => (current() ?? this).work;
    return {
      isStreamed: this.sink !== undefined,
      warn: (warning) => current()?.warn(warning),
      get signal() {
        return signal();
      },
      get context() {
        return context();
      },
      get step() {
        return current()?.tally.step ?? 0;
      },
      get isSummarising() {
        return current()?.isSummarising ?? false;
      },
      get [OWN]() {
        return current() ?? { hookMessages: new HookMessages(), journal: new Journal() };
      },
      get messages() {
        return work().messages;
      },
    };
  }
}

function withWork(error: unknown, work: ConversationErrorDetails): ConversationError {
  if (error instanceof ConversationError) {
    const { code, message, cause, requestId, blamesContent } = error;
    return new ConversationError(code, message, { cause, requestId, blamesContent, ...work });
  }
  const message = `The run failed: ${maskSecrets(describeError(error))}. See \`cause\`. ${GO_ON}`;
  return new ConversationError("internal", message, { cause: error, ...work });
}
