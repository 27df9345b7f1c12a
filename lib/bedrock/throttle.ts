import { Scope, untilAborted } from "../support/abort.js";

/** Throttling is answered at once, so a probe that has been out for this long was let in. */
const PROBE_ACCEPTED_AFTER_MS = 3000;
const RECHECK_MS = 100;

/** What a probe found. With no `error`, it got through. */
interface Finding {
  error?: unknown;
}

/** The back-off that the runs of one client share while one model is throttled. One probes, and the rest wait. */
export class Throttle {
  /** Probes that have failed in a row. */
  #failures = 0;
  #lastError: unknown;
  #isProbing = false;
  #members = 0;
  readonly #waiting = new Set<(finding: Finding) => void>();

  get failures(): number {
    return this.#failures;
  }

  /** A run that has not been throttled itself waits too, once a probe has shown that it lasts. */
  get lastingError(): unknown {
    return this.#lastError;
  }

  /** A model call takes part from its start to its end. Once none is left, what was found is too old to go by. */
  join(): () => void {
    this.#members++;
    return () => {
      if (--this.#members > 0) return;
      this.#failures = 0;
      this.#lastError = undefined;
    };
  }

  /** Waits for `delayMs` and becomes the probe, unless another run's probe finds out first. */
  async wait(delayMs: number, signal: AbortSignal): Promise<Finding | "probe"> {
    const scope = new Scope(signal);
    let hear: (finding: Finding) => void = () => {};
    const turn = new Promise<Finding | "probe">((resolve) => {
      hear = resolve;
      // While another probe is out this keeps looking, in case that run is cancelled.
      const takeTurn = () => {
        if (this.#isProbing) return RECHECK_MS;
        this.#isProbing = true;
        resolve("probe");
        return Infinity;
      };
      scope.limit(Math.max(delayMs, 1), () => undefined, takeTurn);
    });
    this.#waiting.add(hear);
    try {
      return await untilAborted(turn, scope.signal);
    } finally {
      this.#waiting.delete(hear);
      scope.release();
    }
  }

  /** Sends the probe that `wait` made this run, and tells the others what it found. */
  async probe<T>(
    send: () => Promise<T>,
    isThrottled: (error: unknown) => boolean,
    signal: AbortSignal,
  ): Promise<T> {
    let isReported = false;
    const report = (finding: Finding | undefined) => {
      if (isReported) return;
      isReported = true;
      this.#isProbing = false;
      if (!finding) return;
      this.#failures = finding.error ? this.#failures + 1 : 0;
      this.#lastError = finding.error;
      for (const hear of this.#waiting) hear(finding);
    };
    const timer = setTimeout(report, PROBE_ACCEPTED_AFTER_MS, {});
    try {
      const answer = await send();
      report({});
      return answer;
    } catch (error) {
      report(signal.aborted ? undefined : isThrottled(error) ? { error } : {});
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}
