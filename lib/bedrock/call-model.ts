import type { ConverseRequest, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { abortedBy, ConversationError } from "../messages/conversation-error.js";
import { describeError } from "../messages/describe-error.js";
import { sumUsage } from "../messages/usage.js";
import type { Warn } from "../messages/warnings.js";
import { sleep } from "../support/abort.js";
import { maskSecrets } from "../support/secrets.js";
import { attempt, type AttemptSettings } from "./attempt.js";
import { backoffMs, type RetryPolicy } from "./backoff.js";
import { classify, NoTimeToRetry, type Failure, type SdkError } from "./failures.js";
import type { Outgoing } from "./model-fit.js";
import type { Model } from "./model.js";
import { Recovery } from "./recovery.js";
import type { Throttle } from "./throttle.js";
import { SIMPLIFIED } from "./treat.js";

export interface Retry {
  /** The attempt that failed, from 1. */
  attempt: number;
  delayMs: number;
  error: unknown;
}

export interface CallSettings extends AttemptSettings {
  retry: RetryPolicy;
  recover: boolean;
  /** Another model can take over, so this one is not worth a long wait. */
  hasFallback: boolean;
  /** The run's deadline, in epoch milliseconds. */
  endsAt: number;
  onRetry: (retry: Retry) => void;
  onWarning: Warn;
}

const MAX_REASKS = 2;
const MAX_ATTEMPTS_BEFORE_FALLBACK = 2;

/** One model call with its retries and cures. Its usage includes the replies that were thrown away. */
export async function callModel(
  request: ConverseRequest,
  model: Model,
  settings: CallSettings,
): Promise<ConverseResponse> {
  const throttle = model.memory.throttleOf(model.choice.modelId);
  const leave = throttle.join();
  try {
    return await new ModelCall(request, model, throttle, settings).run();
  } finally {
    leave();
  }
}

class ModelCall {
  readonly #recovery: Recovery;
  #usage = sumUsage();
  #attempts = 0;
  #reasks = 0;
  /** This call's own failures, and those of the probes that it waited for. */
  #failures = { own: 0, shared: 0 };
  #isProbe = false;
  #mayStream = true;

  constructor(
    private readonly request: ConverseRequest,
    private readonly model: Model,
    private readonly throttle: Throttle,
    private readonly settings: CallSettings,
  ) {
    this.#recovery = new Recovery(request, model.fit, model.terms, settings.recover);
  }

  async run(): Promise<ConverseResponse> {
    const { signal, hasFallback } = this.settings;
    try {
      // A run with a fallback would leave before any probe, so it asks for itself whether the throttling has ended.
      const { lastingError } = this.throttle;
      if (lastingError && !hasFallback) await this.#waitForThrottle(lastingError);
      for (;;) {
        // A run that has become the probe must send, since the others wait for it.
        if (!this.#isProbe) signal.throwIfAborted();
        const outgoing = this.model.fit.outgoing(this.request, this.#recovery.terms);
        try {
          return this.#accept(await this.#send(outgoing), outgoing);
        } catch (error) {
          signal.throwIfAborted();
          await this.#prepareRetry(error, outgoing);
        }
      }
    } catch (error) {
      throw signal.aborted ? abortedBy(signal.reason, this.#usage) : error;
    }
  }

  #send(outgoing: Outgoing): Promise<ConverseResponse> {
    const onAccepted = ({ usage }: ConverseResponse) => void (this.#usage = sumUsage(this.#usage, usage));
    const send = () =>
      attempt({ ...outgoing, stream: outgoing.stream && this.#mayStream }, this.model, {
        ...this.settings,
        onAccepted,
      });
    if (!this.#isProbe) return send();
    this.#isProbe = false;
    return this.throttle.probe(send, (error) => classify(error).code === "throttled", this.settings.signal);
  }

  #accept(response: ConverseResponse, { warnings }: Outgoing): ConverseResponse {
    this.model.adopt(this.#recovery.attempts);
    for (const warning of warnings) this.settings.onWarning(warning);
    if (this.model.isSimplified) this.settings.onWarning(SIMPLIFIED);
    // A stream can end before its usage, and 0 output tokens would say that the input was blocked.
    if (!response.usage && this.#usage.totalTokens === 0) return response;
    return { ...response, usage: { ...response.usage, ...this.#usage } };
  }

  /** Resolves when it is time for the next attempt, and rejects if there is to be none. */
  async #prepareRetry(error: unknown, refused: Outgoing): Promise<void> {
    const failure = classify(error);
    const { name = "", $metadata } = Object(error) as SdkError;
    // A model that is silent while it writes a large input can time out in a stream, and would again.
    if (/^ModelTimeout/i.test(name) && !$metadata?.httpStatusCode) this.#mayStream = false;

    if (failure.remedy === "wait") {
      this.#failures.own += $metadata?.attempts ?? 1;
      if (failure.code === "throttled") return this.#waitForThrottle(error);
      return sleep(this.#announceWait(error, failure, this.#failures.own), this.settings.signal);
    }
    if (failure.remedy === "reask" && this.#reasks++ < MAX_REASKS) {
      if (failure.refusal) this.#recovery.tryAgain(error, failure, refused);
    } else if (failure.remedy !== "recover") throw this.#errorFor(error, failure);
    else if (!this.#recovery.tryAgain(error, failure, refused)) {
      const earlier = failure.code === "context_overflow" ? undefined : this.#recovery.firstRefusal;
      const first = earlier ?? { error, failure };
      throw this.#errorFor(first.error, first.failure);
    }
    this.settings.onRetry({ attempt: ++this.#attempts, delayMs: 0, error });
  }

  async #waitForThrottle(firstError: unknown): Promise<void> {
    const { hasFallback, signal } = this.settings;
    let error = firstError;
    for (;;) {
      const { own, shared } = this.#failures;
      // A run that came late must not probe sooner than the rest, since that would use up their attempts.
      const failures = Math.max(own + shared, this.throttle.failures + 1);
      if (hasFallback && failures > MAX_ATTEMPTS_BEFORE_FALLBACK)
        throw this.#errorFor(error, classify(error));
      const found = await this.throttle.wait(this.#announceWait(error, classify(error), failures), signal);
      if (found === "probe") return void (this.#isProbe = true);
      // Once the model answers again, only a run's own failures count against it.
      if (!found.error) return void (this.#failures.shared = 0);
      this.#failures.shared++;
      error = found.error;
    }
  }

  /** Gives the time to wait, or throws if the attempts or the time are used up. */
  #announceWait(error: unknown, failure: Failure, failures: number): number {
    const { retry, hasFallback, endsAt, onRetry } = this.settings;
    const maxAttempts = Math.min(retry.maxAttempts, hasFallback ? MAX_ATTEMPTS_BEFORE_FALLBACK : Infinity);
    if (this.#failures.own + this.#failures.shared >= maxAttempts) throw this.#errorFor(error, failure);
    const delayMs = backoffMs(error, failure, Math.min(failures, retry.maxAttempts - 1), retry);
    if (Date.now() + delayMs >= endsAt) throw this.#errorFor(error, failure, NoTimeToRetry);
    onRetry({ attempt: ++this.#attempts, delayMs, error });
    return delayMs;
  }

  #errorFor(cause: unknown, { code, advice }: Failure, Kind = ConversationError): ConversationError {
    const requestId = (Object(cause) as SdkError).$metadata?.requestId;
    const said = maskSecrets(describeError(cause)).slice(0, 1000).replace(/\.$/, "");
    const message = `The model call failed: ${said}. ${advice}${requestId ? ` (AWS request id ${requestId})` : ""}`;
    return new Kind(code, message, { cause, usage: this.#usage, requestId });
  }
}
