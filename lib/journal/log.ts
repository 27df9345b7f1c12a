import { ConversationError, invalidRequest } from "../support/errors/conversation-error.js";
import { describeError } from "../support/errors/describe-error.js";
import { sleep, untilAborted, withTimeout } from "../support/abort.js";
import { maskSecrets } from "../support/errors/secrets.js";
import { storedSizeOf } from "../support/json/stored-form.js";
import {
  placeAfter,
  readChain,
  readWhole,
  writeEntry,
  type Entry,
  type Place,
  type Stretch,
} from "./entries.js";
import type { ConversationStore, EntryRange } from "./store.js";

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

/** The entry if it has landed, or else those that took its place. */
interface Appended extends Stretch {
  hasLanded: boolean;
}

/** One conversation in a store. An append succeeds only if no one else has written at its place. */
export class Log {
  /** The store has given everything where it was asked for a part. */
  ignoresRanges = false;

  constructor(
    private readonly store: ConversationStore,
    private readonly id: string,
    private readonly bounds: LogBounds = {},
  ) {}

  /** The entries in a range, or else the whole log, which begins with entry 0. */
  read(range?: EntryRange): Promise<Stretch> {
    return this.#load(range, STORE_TIMEOUT_MS).catch((error: unknown) =>
      Promise.reject(asStoreFailure(error)),
    );
  }

  /** The end of a log, with the entries before it from this one on. */
  async readBack({ entries, next }: Stretch, from: number): Promise<Stretch> {
    const [first] = entries;
    if (!first || first.seq <= from) return { entries, next };
    const earlier = await this.read({ from, to: first.seq });
    if (earlier.next.seq > first.seq) return earlier;
    const isJoined = earlier.entries[0]?.seq === from && earlier.next.after === first.after;
    return isJoined ? { entries: [...earlier.entries, ...entries], next } : this.read();
  }

  /**
   * What has been written from this place on, or nothing if the log no longer leads to it. A log that was deleted looks
   * like one with nothing new, unless this `rereadsLast` entry.
   */
  readOn(place: Place, { rereadsLast = false } = {}): Promise<Stretch | undefined> {
    return this.#loadOn(place, Math.max(place.seq - Number(rereadsLast), 0), STORE_TIMEOUT_MS).catch(
      (error: unknown) => Promise.reject(asStoreFailure(error)),
    );
  }

  /** It tries again for `patienceMs`. The same entry may be passed again after a failure, and lands only once. */
  async append(entry: Entry, given: Place, patienceMs: number): Promise<Appended> {
    let giveUpAt = performance.now() + Math.min(patienceMs, this.#msLeft());
    const msToWait = () => Math.max(giveUpAt - performance.now(), MIN_CHECK_MS);
    for (let place = given, attempt = 0; ; attempt++) {
      try {
        return { ...(await this.appendOnce(entry, place, msToWait())), hasLanded: true };
      } catch (error) {
        const found = await this.#foundAt(place, error, msToWait());
        const [first] = found?.entries ?? [];
        if (first?.writer === entry.writer)
          return { entries: [first], next: placeAfter(first), hasLanded: true };
        if (found && first) return { ...found, hasLanded: false };
        place = found?.next ?? place;
        if (this.bounds.signal?.aborted) giveUpAt = Math.min(giveUpAt, performance.now() + CANCELLED_MS);
        const delayMs = Math.min(RETRY_DELAY_MS.first * 2 ** attempt, RETRY_DELAY_MS.longest);
        const isFinal =
          error instanceof ConversationError && !/^(conflict|unavailable|throttled)$/.test(error.code);
        if (isFinal || performance.now() + delayMs >= giveUpAt) throw asStoreFailure(error);
        await sleep(delayMs * (0.5 + Math.random() / 2));
      }
    }
  }

  /** If it rejects, the entry may have landed all the same. */
  async appendOnce(entry: Entry, place: Place, patienceMs: number): Promise<Stretch> {
    const stored = writeEntry(entry, place);
    // Half the time to a deadline is kept for finding out whether it landed.
    const limitMs = Math.min(STORE_TIMEOUT_MS, this.#msLeft() / 2);
    const patientMs = patienceMs + storedSizeOf(stored) / SLOWEST_BYTES_PER_MS;
    await this.#bounded(() => this.store.append(this.id, place.seq, stored), Math.min(limitMs, patientMs));
    const placed = { ...entry, ...place };
    return { entries: [placed], next: placeAfter(placed) };
  }

  /** A store need not say why it failed. The log shows what stands at an append's place, and throws if nothing ever can. */
  async #foundAt(place: Place, error: unknown, withinMs: number): Promise<Stretch | undefined> {
    let found: Stretch | undefined;
    try {
      found = await this.#loadOn(place, place.seq, withinMs);
      if (found?.entries.length === 0 && place.seq > 0)
        found = await this.#loadOn(place, place.seq - 1, withinMs);
    } catch {
      return undefined;
    }
    if (found) return found;
    const said = error instanceof ConversationError ? ` ${error.message}` : "";
    throw invalidRequest(`The conversation was deleted or has expired during this run.${said}`, error);
  }

  async #loadOn(place: Place, from: number, withinMs: number): Promise<Stretch | undefined> {
    let read = await this.#load({ from }, withinMs);
    const [first] = read.entries;
    if (!first && from === place.seq && !this.ignoresRanges) return { entries: [], next: place };
    const following = ({ entries }: Stretch) => entries.findIndex(({ after }) => after === place.after);
    const leadsThere = (stretch: Stretch) => stretch.next.after === place.after || following(stretch) >= 0;
    // Only the whole log tells a stray from a conversation that has begun anew.
    if (!leadsThere(read) && first?.seq !== 0) read = await this.#load(undefined, withinMs);
    if (!leadsThere(read)) return undefined;
    return { entries: following(read) < 0 ? [] : read.entries.slice(following(read)), next: read.next };
  }

  async #load(range: EntryRange | undefined, withinMs: number): Promise<Stretch> {
    const asked = this.ignoresRanges ? undefined : range;
    const load = () => (asked ? this.store.load(this.id, asked) : this.store.load(this.id));
    const rows = await this.#bounded(load, Math.min(withinMs, STORE_TIMEOUT_MS));
    if (!asked) return readWhole(rows);

    const { from = 0, to = Infinity, last = to - from } = asked;
    this.ignoresRanges = rows.length > last || (from > 0 && rows[0]?.seq === 0);
    if (this.ignoresRanges || asked.from === 0) return readWhole(rows);
    const entries = readChain(rows);
    if (!entries) return this.#load(undefined, withinMs);
    const end = entries.at(-1);
    return { entries, next: end ? placeAfter(end) : { seq: 0 } };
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

function asStoreFailure(cause: unknown): ConversationError {
  if (cause instanceof ConversationError && cause.code !== "conflict") return cause;
  const said = maskSecrets(describeError(cause)).replace(/\.$/, "");
  return new ConversationError("unavailable", `The store failed: ${said}. Check it and its permissions.`, {
    cause,
  });
}
