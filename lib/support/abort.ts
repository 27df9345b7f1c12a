import { setTimeout as wait } from "node:timers/promises";

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const watched = new WeakMap<AbortSignal, { reactions: Set<() => void>; listener?: () => void }>();

/** Returns a function that stops watching. All watchers share one listener, since Node warns at eleven. */
export function onAbort(signal: AbortSignal | undefined, react: () => void): () => void {
  if (!signal || signal.aborted) {
    if (signal) react();
    return () => {};
  }
  let watch = watched.get(signal);
  if (!watch) {
    const listener = () => runReactions(signal);
    watched.set(signal, (watch = { reactions: new Set(), listener }));
    signal.addEventListener("abort", listener);
  }
  const { reactions, listener } = watch;
  reactions.add(react);
  return () => {
    if (!reactions.delete(react) || reactions.size > 0 || !listener) return;
    watched.delete(signal);
    signal.removeEventListener("abort", listener);
  };
}

function runReactions(signal: AbortSignal): void {
  watched.get(signal)?.reactions.forEach((reaction) => reaction());
}

/** A signal for one piece of work: it follows a parent signal and a time limit until it is released. */
export class Scope {
  readonly #controller = new AbortController();
  readonly #unwatch: (() => void)[];
  #timer: NodeJS.Timeout | undefined;
  readonly signal: AbortSignal = this.#controller.signal;

  constructor(...parents: (AbortSignal | undefined)[]) {
    // A scope alerts its watchers itself, which spares each step several event listeners.
    watched.set(this.signal, { reactions: new Set() });
    this.#unwatch = parents.map((parent) => onAbort(parent, () => this.abort(parent?.reason)));
  }

  abort(reason: unknown): void {
    if (this.signal.aborted) return;
    this.#controller.abort(reason);
    runReactions(this.signal);
  }

  /** Aborts after `ms`, unless `extension` then gives more time. */
  limit(ms: number, reason: () => unknown, extension?: () => number): void {
    if (ms <= 0) this.abort(reason());
    else if (ms <= LONGEST_TIMER_MS)
      this.#timer = setTimeout(() => this.limit(extension?.() ?? 0, reason, extension), ms);
  }

  release(): void {
    clearTimeout(this.#timer);
    for (const unwatch of this.#unwatch) unwatch();
  }
}

/**
 * Settles as `work` does, or rejects with the signal's reason if the work ignores an abort.
 * Giving up waits for a timer, so that work which has just finished still counts.
 */
export async function untilAborted<T>(work: T, signal: AbortSignal, graceMs = 0): Promise<Awaited<T>> {
  let timer: NodeJS.Timeout | undefined;
  let unwatch = () => {};
  const givenUp = new Promise<never>((_, reject) => {
    unwatch = onAbort(signal, () => (timer = setTimeout(reject, graceMs, signal.reason)));
  });
  try {
    return await Promise.race([work, givenUp]);
  } finally {
    clearTimeout(timer);
    unwatch();
  }
}

/** Resolves after `ms`, or as soon as the signal aborts. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await wait(Math.min(ms, LONGEST_TIMER_MS), undefined, { signal }).catch(() => {});
}

/** Does some work under a time limit of its own. It rejects with a `TimeoutError`, or with the signal's reason. */
export async function withTimeout<T>(
  ms: number,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => T,
): Promise<Awaited<T>> {
  const scope = new Scope(signal);
  scope.limit(ms, () => new DOMException(`It timed out after ${Math.round(ms)} ms.`, "TimeoutError"));
  try {
    return await untilAborted(work(scope.signal), scope.signal);
  } finally {
    scope.release();
  }
}
