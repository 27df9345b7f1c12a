import { ConversationError, invalidRequest } from "../support/errors/conversation-error.js";
import { describeError } from "../support/errors/describe-error.js";
import { sleep, untilAborted, withTimeout } from "../support/abort.js";
import { maskSecrets } from "../support/errors/secrets.js";
import { isObject } from "../support/values.js";
import { readEntries, writeEntry, type Entry, type Place } from "./entries.js";
import type { ConversationStore } from "./store.js";

const STORE_TIMEOUT_MS = 30_000;
/** A cancelled run still saves its work, but waits no longer than this for the store. */
const CANCELLED_MS = 3000;
/** A large entry gets more time, as for a store that takes a quarter of a megabyte a second. */
const SLOWEST_BYTES_PER_MS = 250;
const MIN_CHECK_MS = 250;
const RETRY_DELAY_MS = { first: 25, longest: 1000 };

export interface LogBounds {
  /** The caller's. */
  signal?: AbortSignal | undefined;
  /** In epoch milliseconds. */
  savedBy?: number;
}

/** One writer's view of one conversation in a store. An append succeeds only if no one else has written meanwhile. */
export class Log {
  #next: Place = { seq: 0 };
  #strays = new Set<number>();

  constructor(
    private readonly store: ConversationStore,
    private readonly id: string,
    private readonly bounds: LogBounds = {},
  ) {}

  async read(): Promise<Entry[]> {
    const chain = await this.#load(STORE_TIMEOUT_MS).catch((error: unknown) =>
      Promise.reject(asStoreFailure(error)),
    );
    this.#moveAfter(chain.at(-1));
    return chain;
  }

  /** Tries again for `patienceMs`. The same entry may be passed again after a failure, and lands only once. */
  async append(entry: Entry, patienceMs: number): Promise<void> {
    let giveUpAt = performance.now() + Math.min(patienceMs, this.#msLeft());
    for (let attempt = 0; ; attempt++) {
      const place = this.#next;
      const stored = writeEntry(entry, place);
      try {
        // Half the time to a deadline is kept for finding out whether it landed.
        const limitMs = Math.min(STORE_TIMEOUT_MS, this.#msLeft() / 2);
        const patientMs =
          Math.max(giveUpAt - performance.now(), MIN_CHECK_MS) + sizeOf(stored) / SLOWEST_BYTES_PER_MS;
        await this.#bounded(
          () => this.store.append(this.id, place.seq, stored),
          Math.min(limitMs, patientMs),
        );
        return this.#moveAfter({ ...entry, ...place });
      } catch (error) {
        if (await this.#hasLanded(entry, error, Math.max(giveUpAt - performance.now(), MIN_CHECK_MS))) return;
        if (this.bounds.signal?.aborted) giveUpAt = Math.min(giveUpAt, performance.now() + CANCELLED_MS);
        const delayMs = Math.min(RETRY_DELAY_MS.first * 2 ** attempt, RETRY_DELAY_MS.longest);
        const isFinal =
          error instanceof ConversationError && !/^(conflict|unavailable|throttled)$/.test(error.code);
        if (isFinal || performance.now() + delayMs >= giveUpAt) throw asStoreFailure(error);
        await sleep(delayMs * (0.5 + Math.random() / 2));
      }
    }
  }

  /** A store need not say why it failed. The log shows whether this append landed, and throws if it never can. */
  async #hasLanded({ writer }: Entry, error: unknown, withinMs: number): Promise<boolean> {
    const chain = await this.#load(Math.min(withinMs, STORE_TIMEOUT_MS)).catch(() => undefined);
    if (!chain) return false;
    const own = chain.find((entry) => entry.writer === writer);
    const { after } = this.#next;
    if (own || chain.at(-1)?.writer === after) {
      this.#moveAfter(own ?? chain.at(-1));
      return own !== undefined;
    }
    if (after === undefined || chain.some((entry) => entry.writer === after)) throw new Overtaken(error);
    const said = error instanceof ConversationError ? ` ${error.message}` : "";
    throw invalidRequest(`The conversation was deleted or has expired during this run.${said}`, error);
  }

  async #load(withinMs: number): Promise<(Entry & Place)[]> {
    const { chain, strays } = readEntries(await this.#bounded(() => this.store.load(this.id), withinMs));
    this.#strays = strays;
    return chain;
  }

  #moveAfter(last: (Entry & Place) | undefined): void {
    let seq = last ? last.seq + 1 : 0;
    while (this.#strays.has(seq)) seq++;
    this.#next = { seq, after: last?.writer };
  }

  #bounded<T>(work: () => Promise<T>, withinMs: number): Promise<T> {
    const { signal } = this.bounds;
    const timed = withTimeout(Math.min(withinMs, this.#msLeft()), undefined, work);
    return signal ? untilAborted(timed, signal, CANCELLED_MS) : timed;
  }

  #msLeft(): number {
    return (this.bounds.savedBy ?? Infinity) - Date.now();
  }
}

/** Another run has written first. */
export class Overtaken extends ConversationError {
  constructor(cause?: unknown) {
    super("conflict", "Another run has this conversation, so this one did nothing. Call again later.", {
      cause,
    });
  }
}

/** About the length of its JSON, which is mostly that of its strings. */
function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.length;
  return isObject(value) ? Object.values(value).reduce<number>((sum, inner) => sum + sizeOf(inner), 0) : 0;
}

function asStoreFailure(cause: unknown): ConversationError {
  if (cause instanceof ConversationError && cause.code !== "conflict") return cause;
  const said = maskSecrets(describeError(cause)).replace(/\.$/, "");
  return new ConversationError("unavailable", `The store failed: ${said}. Check it and its permissions.`, {
    cause,
  });
}
