import { hash } from "node:crypto";
import { ConversationError, type ConversationStore } from "../../index.js";
import { eightAtOnce } from "./eight-at-once.js";
import { newWriteId, partItems, partSpan, split, unitsFor } from "./items.js";
import type { Limits } from "./lifetime.js";
import { Places, taken, type Place } from "./place.js";
import { Reader } from "./read.js";
import type { Item, Table } from "./table.js";
import { despiteThrottling } from "./write-rate.js";

/** How long a write that failed can be taken up again. A run tries for no longer than its lease. */
const RESUMABLE_MS = 60_000;

/** The journal calls `append` again after a failure or a timeout. For an entry of many parts, that resumes the write. */
export function appender(table: Table, limits: Limits): ConversationStore["append"] {
  const unfinished = new Map<
    string,
    { write: Write; attempt?: Promise<void> | undefined; failedAt?: number }
  >();

  function forgetOldFailures(): void {
    for (const [key, { failedAt = Infinity }] of unfinished) {
      if (performance.now() - failedAt > RESUMABLE_MS) unfinished.delete(key);
    }
  }

  return async (id, seq, entry) => {
    forgetOldFailures();
    const text = JSON.stringify(entry);
    const pieces = split(text, seq);
    if (pieces.length < 2) return new Write(table, limits, id, seq).attempt(text, pieces);

    const key = `${hash("sha256", text, "hex")} ${seq} ${id}`;
    const earlier = unfinished.get(key);
    if (earlier?.attempt) return earlier.attempt;
    const write = earlier?.write ?? new Write(table, limits, id, seq);
    const attempt = write.attempt(text, pieces);
    unfinished.set(key, { write, attempt });
    try {
      await attempt;
      unfinished.delete(key);
    } catch (error) {
      if (error instanceof ConversationError) unfinished.delete(key);
      else unfinished.set(key, { write, failedAt: performance.now() });
      throw error;
    }
  };
}

/** One entry on its way into the table. Between attempts it keeps how far it got, and not the text. */
class Write {
  readonly #writeId = newWriteId();
  readonly #writtenParts = new Set<string | undefined>();
  readonly #reader: Reader;
  readonly #places: Places;
  #place: Place | undefined;

  constructor(
    private readonly table: Table,
    limits: Limits,
    private readonly id: string,
    private readonly seq: number,
  ) {
    this.#reader = new Reader(table, id);
    this.#places = new Places(table, id, limits);
  }

  /** The entry's own item goes last and commits it, so a write that dies halfway is never seen. */
  async attempt(text: string, pieces: Uint8Array[]): Promise<void> {
    const { attributes, whereFree } = (this.#place ??= await this.#findPlace(text));
    const header: Item = {
      ...attributes,
      ...(pieces.length > 0 ? { parts: { N: `${pieces.length}` } } : { entry: { S: text } }),
      id: { S: this.id },
      seq: { N: `${this.seq}` },
      writeId: { S: this.#writeId },
    };
    const parts = partItems(header, pieces);
    await this.#writeParts(parts);
    if (parts.length > 1 && (await despiteThrottling(() => this.#wasDeletedMeanwhile(header)))) {
      return this.#abandon(parts, this.#places.gone());
    }

    const commit = () => this.table.put(header, whereFree);
    if (await (parts.length > 0 ? despiteThrottling(commit) : commit())) return;
    // The SDK retries a put whose answer it lost, and the retry then meets this very write.
    if ((await this.#reader.item(this.seq))?.writeId?.S === this.#writeId) return;
    return this.#abandon(parts, taken(this.seq));
  }

  #findPlace(text: string): Promise<Place> {
    if (this.seq === 0) return this.#places.first(this.#writeId);
    return this.#places.later(this.seq, unitsFor(Buffer.byteLength(text)));
  }

  async #writeParts(parts: Item[]): Promise<void> {
    const unwritten = parts.filter(({ seq }) => !this.#writtenParts.has(seq?.N));
    await eightAtOnce(unwritten, async (part) => {
      await despiteThrottling(() => this.table.put(part));
      this.#writtenParts.add(part.seq?.N);
    });
  }

  /** Many parts take seconds. Before the first entry is committed, only its parts can show a `delete`. */
  async #wasDeletedMeanwhile(header: Item): Promise<boolean> {
    if (this.seq > 0) return !(await this.#reader.isStillThere(header));
    const parts = await this.table.query(this.id, { ...partSpan(header), attributes: "seq" });
    return parts.length < Number(header.parts?.N);
  }

  async #abandon(parts: Item[], reason: ConversationError): Promise<never> {
    await eightAtOnce(parts, (part) => this.table.remove(part)).catch(() => {});
    throw reason;
  }
}
