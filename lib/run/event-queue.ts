import type { ConversationError } from "../support/errors/conversation-error.js";
import type { ConversationEvent, EventSink } from "./events.js";
import type { ConversationResult } from "./result.js";

type Next = IteratorResult<ConversationEvent, undefined>;
const DONE: Next = { done: true, value: undefined };

/**
 * Between a streamed run and its reader. A reply is read from the network at its own pace, so a slow reader never
 * looks like a stalled stream. The loop waits for the reader before tools and before the next step, so at most
 * one reply is queued. It is no async generator, whose `return` would wait behind a `next` that is still pending.
 */
export class EventQueue implements EventSink {
  readonly #left = new AbortController();
  readonly signal: AbortSignal = this.#left.signal;
  readonly #readers: ((next: Next | Promise<Next>) => void)[] = [];
  #events: ConversationEvent[] = [];
  #taken = 0;
  #wakeRun: (() => void) | undefined;
  #run: Promise<void> | undefined;
  #isOver = false;
  #takenAt = 0;
  #failure: ConversationError | undefined;

  constructor(
    private readonly start: (sink: EventSink) => Promise<ConversationResult>,
    private readonly callerSignal: AbortSignal | undefined,
  ) {}

  push(event: ConversationEvent): void {
    const reader = this.#readers.shift();
    if (!reader) return void this.#events.push(event);
    this.#takenAt = performance.now();
    reader({ done: false, value: event });
  }

  caughtUp(): Promise<void> {
    return this.#readers.length > 0 ? Promise.resolve() : new Promise((resolve) => (this.#wakeRun = resolve));
  }

  idleMs(): number {
    return this.#readers.length > 0 ? 0 : performance.now() - this.#takenAt;
  }

  next(): Promise<Next> {
    this.#takenAt = performance.now();
    if (this.signal.aborted) return Promise.resolve(DONE);
    const event = this.#take();
    if (event) return Promise.resolve({ done: false, value: event });
    if (this.#isOver) return this.#finish();
    return new Promise((resolve) => {
      this.#readers.push(resolve);
      this.#run ??= this.#drive();
      this.#wakeRun?.();
    });
  }

  /** Stops the run, and resolves once the tools that had started have finished and the history is saved. */
  async leave(): Promise<Next> {
    const wasOver = this.#isOver;
    this.#left.abort(new DOMException("The stream's reader left.", "AbortError"));
    for (const reader of this.#readers.splice(0)) reader(DONE);
    await this.#run;
    // The reader expects the abort, and must hear of anything else, such as a save that failed.
    return wasOver || this.#failure?.code === "aborted" ? DONE : this.#finish();
  }

  async #drive(): Promise<void> {
    try {
      this.push({ type: "end", result: await this.start(this) });
    } catch (error) {
      this.#failure = error as ConversationError;
    }
    this.#isOver = true;
    for (const reader of this.#readers.splice(0)) reader(this.#finish());
  }

  #take(): ConversationEvent | undefined {
    while (this.#taken < this.#events.length) {
      const event = this.#events[this.#taken++] as ConversationEvent;
      // Whoever cancels does not want to sit through the text that is still queued.
      if (!(this.callerSignal?.aborted && "delta" in event)) return event;
    }
    this.#events.length = 0;
    this.#taken = 0;
    return undefined;
  }

  /** A failure is thrown once. */
  #finish(): Promise<Next> {
    const failure = this.#failure;
    this.#failure = undefined;
    return failure ? Promise.reject(failure) : Promise.resolve(DONE);
  }
}
