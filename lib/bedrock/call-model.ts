import type { ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../support/converse/blocks.js";
import { stateOfReply } from "../support/converse/stop-reasons.js";
import { sumUsage, wholeInputOf } from "../support/converse/usage.js";
import { abortedBy, ConversationError } from "../support/errors/conversation-error.js";
import { describeError } from "../support/errors/describe-error.js";
import { maskSecrets } from "../support/errors/secrets.js";
import { isDailyQuota, Retries, type RetryPolicy, type SdkError } from "../support/retries.js";
import type { Omission } from "../view/omissions.js";
import { answerAsText } from "./answer-format.js";
import type { Outgoing, Wanted } from "./build-request.js";
import { LeakFilter } from "./families/leaks.js";
import { askingForTrace, withoutOurTrace, withoutUnscannedText } from "./guardrail.js";
import type { Model } from "./model.js";
import { classify, MalformedReply, NoTimeToRetry, UnsentRequest, type Failure } from "./refusals/failures.js";
import { Recovery } from "./refusals/recovery.js";
import { send, type SendSettings } from "./wire/send.js";

export interface Retry {
  /** The attempt that failed, from 1. */
  attempt: number;
  delayMs: number;
  error: unknown;
}

export interface CallSettings extends SendSettings {
  retry: Partial<RetryPolicy> | undefined;
  /** What a request may give up, beside what the table of refusals says. */
  may: { simplify: boolean; shrink: boolean };
  /** Another model can take over, so this one is not worth a long wait. */
  hasFallback: boolean;
  /** The run's deadline, in epoch milliseconds. */
  endsAt: number;
  onRetry: (retry: Retry) => void;
}

export interface Answer {
  /** Its usage includes the replies that were thrown away. */
  response: ConverseResponse;
  outgoing: Outgoing;
  /** As Bedrock counted this one request, cache included. It is 0 if it did not say. */
  inputTokens: number;
  /** What the conversation should go without from now on. */
  omissions: Omission[];
}

const MAX_REASKS = 2;
const MAX_ATTEMPTS_BEFORE_FALLBACK = 2;
const DAILY_QUOTA = "The quota for the day is spent. Ask AWS to raise it, or set fallbackModels.";

/** One model call with its retries and cures. */
export class ModelCall {
  readonly #recovery: Recovery;
  readonly #retries: Retries;
  #usage = sumUsage();
  #attempts = 0;
  #reasks = 0;
  #mayStream = true;

  constructor(
    private readonly wanted: Wanted,
    private readonly model: Model,
    private readonly settings: CallSettings,
  ) {
    this.#recovery = new Recovery(wanted, model, settings.may);
    this.#retries = new Retries(model.memory.pacerOf(model.choice.modelId), {
      ...settings.retry,
      attemptsBeforeFallback: settings.hasFallback ? MAX_ATTEMPTS_BEFORE_FALLBACK : undefined,
      endsAt: settings.endsAt,
    });
  }

  async run(): Promise<Answer> {
    const { signal } = this.settings;
    try {
      for (;;) {
        await this.#retries.turn(signal);
        const outgoing = this.#recovery.outgoing();
        try {
          return this.#accept(await this.#attempt(outgoing), outgoing);
        } catch (error) {
          signal.throwIfAborted();
          this.#prepareRetry(error, outgoing);
        }
      }
    } catch (error) {
      throw signal.aborted ? abortedBy(signal.reason, this.#usage) : error;
    }
  }

  /** Sends a request once, and gives the reply in the conversation's own terms: its tools' names, and no leaked markers. */
  async #attempt({ request, names, toolNames, stream: mayStream }: Outgoing): Promise<ConverseResponse> {
    const { markers, transport } = this.model;
    const { format } = this.wanted;
    const stream = mayStream && this.#mayStream;
    const expectsJson = Boolean(format ?? request.outputConfig?.textFormat);
    const leaks = new LeakFilter({ markers, toolNames, expectsJson }, (delta) =>
      this.settings.onDelta(
        delta.type === "tool_input" ? { ...delta, name: names.fromWire(delta.name) } : delta,
      ),
    );
    const settings: SendSettings = { ...this.settings, onDelta: (delta) => leaks.push(delta) };
    const response = withoutOurTrace(
      await send({ request: askingForTrace(request), stream }, transport, settings),
      request,
    );
    this.#usage = sumUsage(this.#usage, response.usage);
    try {
      const state = stateOfReply(response, request.inferenceConfig?.maxTokens);
      if (state === "malformed") throw new MalformedReply(`the model's reply was ${response.stopReason}`);
      const written =
        withoutUnscannedText(response, { request, stream }) ??
        leaks.finish(blocksOf(response.output?.message), state !== "whole", response.stopReason);
      const content = written.map((block) =>
        block.toolUse ? { toolUse: { ...block.toolUse, name: names.fromWire(block.toolUse.name) } } : block,
      );
      return {
        ...response,
        output: { message: { role: "assistant", content: answerAsText(content, format) } },
      };
    } catch (error) {
      throw Object.assign(error as Error, { $metadata: (response as SdkError).$metadata });
    }
  }

  #accept(response: ConverseResponse, outgoing: Outgoing): Answer {
    const { choice, memory, passingOmissions } = this.model;
    const omissions: Omission[] = [];
    for (const { omission, lasts } of this.#recovery.findings) {
      // A request that was blocked never reached the model, and so says nothing for a guess.
      if (omission.until && stateOfReply(response) === "blocked") continue;
      if (lasts === "model" || lasts === "client") memory.learn(choice.modelId, omission.traits);
      (lasts === "run" || lasts === "client" ? passingOmissions : omissions).push(omission);
    }
    // A stream can end before its usage, and 0 output tokens would say that the input was blocked.
    const isUncounted = !response.usage && this.#usage.totalTokens === 0;
    const counted = isUncounted ? response : { ...response, usage: { ...response.usage, ...this.#usage } };
    return { response: counted, outgoing, omissions, inputTokens: wholeInputOf(response.usage) };
  }

  /** Gets ready for the next attempt, and throws if there is to be none. */
  #prepareRetry(thrown: unknown, refused: Outgoing): void {
    const error = thrown instanceof UnsentRequest ? thrown.cause : thrown;
    const failure = classify(error, { isUnsent: error !== thrown });
    const { name = "", $metadata } = Object(error) as SdkError;
    // A model that is silent while it writes a large input can time out in a stream, and would again.
    if (/^ModelTimeout/i.test(name) && !$metadata?.httpStatusCode) this.#mayStream = false;

    if (failure.remedy === "wait") return this.#backOff(error, failure);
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

  /** Announces the wait, or throws if the attempts or the time are used up. */
  #backOff(error: unknown, failure: Failure): void {
    const isThrottled = failure.code === "throttled";
    if (isThrottled && isDailyQuota(error)) throw this.#errorFor(error, { ...failure, advice: DAILY_QUOTA });
    const delayMs = this.#retries.afterFailure(error, isThrottled ? "throttled" : "other");
    if (delayMs === undefined) throw this.#errorFor(error, failure);
    if (Date.now() + delayMs >= this.settings.endsAt) throw this.#errorFor(error, failure, NoTimeToRetry);
    this.settings.onRetry({ attempt: ++this.#attempts, delayMs, error });
  }

  #errorFor(
    cause: unknown,
    { code, advice, remedy, refusal }: Failure,
    Kind = ConversationError,
  ): ConversationError {
    const { requestId, httpStatusCode = 0 } = (Object(cause) as SdkError).$metadata ?? {};
    // An error's body may say nothing. A reply that went wrong after its 200 has no status worth telling.
    const status = httpStatusCode >= 300 ? ` with HTTP ${httpStatusCode}` : "";
    const said = maskSecrets(describeError(cause)).slice(0, 1000).replace(/\.$/, "");
    const message = `The model call failed${status}: ${said}. ${advice}${requestId ? ` (AWS request id ${requestId})` : ""}`;
    // With no row to say otherwise, a refusal that nothing has cured may well be about the question.
    const blamesContent = remedy === "recover" && code !== "access_denied" && refusal?.blames !== "feature";
    return new Kind(code, message, { cause, usage: this.#usage, requestId, blamesContent });
  }
}
