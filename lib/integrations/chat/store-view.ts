import { loadTranscript, type ConversationStore, type StoreEntry, type Transcript } from "../../index.js";

/**
 * One conversation as it was read, and as a run then writes it. The run starts from the very entries against which
 * the post was checked, so its first append fails if anyone has written since.
 */
export class StoreView implements ConversationStore {
  #entries: StoreEntry[] = [];
  #isUnused = false;
  #transcript: Promise<Transcript> | undefined;

  constructor(
    private readonly store: ConversationStore,
    private readonly id: string,
  ) {}

  async refresh(): Promise<Transcript> {
    this.#isUnused = false;
    const transcript = await loadTranscript(this, this.id);
    this.#isUnused = true;
    this.#transcript = Promise.resolve(transcript);
    return transcript;
  }

  /** With all that the run has saved. It is the same object until something changes. */
  current(): Promise<Transcript> {
    const entries = this.#entries;
    const snapshot = { load: () => Promise.resolve(entries), append: this.append };
    return (this.#transcript ??= loadTranscript(snapshot, this.id));
  }

  readonly load = async (id: string): Promise<StoreEntry[]> => {
    if (id !== this.id) return this.store.load(id);
    if (!this.#isUnused) this.#keep(await this.store.load(id));
    this.#isUnused = false;
    return this.#entries;
  };

  readonly append = async (id: string, seq: number, entry: StoreEntry): Promise<void> => {
    await this.store.append(id, seq, entry);
    if (id === this.id) this.#keep([...this.#entries, entry]);
  };

  #keep(entries: StoreEntry[]): void {
    this.#entries = entries;
    this.#transcript = undefined;
  }
}
