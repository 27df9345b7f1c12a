import type { ConverseRequest, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { abortedBy, ConversationError } from "../messages/conversation-error.js";
import { describeError } from "../messages/describe-error.js";
import { interruptionOf } from "../messages/stop-reasons.js";
import { sumUsage, type Usage } from "../messages/usage.js";
import { sleep } from "../support/abort.js";
import { maskSecrets } from "../support/secrets.js";
import { answerAsText } from "./answer-format.js";
import {
  classify,
  MalformedReply,
  NoTimeToRetry,
  wordingOf,
  type Failure,
  type SdkError,
} from "./failures.js";
import type { ModelFit } from "./model-fit.js";
import { send, type SendSettings } from "./send.js";

export interface RetryPolicy {
  /** Per model call. Default 6. */
  maxAttempts: number;
  /** The first wait is about this long, five times that for throttling, and each later one doubles. Default 100. */
  baseDelayMs: number;
}

export interface Retry {
  /** The attempt that failed, from 1. */
  attempt: number;
  delayMs: number;
  error: unknown;
}

export interface CallSettings extends SendSettings {
  fit: ModelFit;
  retry: RetryPolicy;
  /** The run's deadline, in epoch milliseconds. */
  endsAt: number;
  onRetry: (retry: Retry) => void;
}

const MAX_REASKS = 2;
const MAX_DELAY_MS = 20_000;

/** One model call with its retries and fallbacks. Its usage includes the replies that were thrown away. */
export async function callModel(request: ConverseRequest, settings: CallSettings): Promise<ConverseResponse> {
  const { fit, retry, signal } = settings;
  let [usage, failedAttempts, reasks] = [sumUsage(), 0, 0];

  for (let attempt = 1; !signal.aborted; attempt++) {
    const outgoing = fit.outgoing(request);
    try {
      const response = await send(outgoing, settings);
      fit.accepted();
      usage = sumUsage(usage, response.usage);
      if (interruptionOf(response.stopReason) === "malformed") {
        throw Object.assign(new MalformedReply(`the model's reply was ${response.stopReason}`), {
          $metadata: (response as SdkError).$metadata,
        });
      }
      return answerAsText({ ...response, usage: { ...response.usage, ...usage } }, fit.options.format);
    } catch (error) {
      if (signal.aborted) break;
      const failure = classify(error);
      const { remedy } = failure;
      if (remedy === "retry") failedAttempts += (Object(error) as SdkError).$metadata?.attempts ?? 1;
      const goesOn =
        (remedy === "retry" && failedAttempts < retry.maxAttempts) ||
        (remedy === "reask" && reasks++ < MAX_REASKS) ||
        (remedy === "adapt" && fit.fallBack(wordingOf(error), request));
      if (!goesOn) throw toConversationError(error, failure, usage);

      const delayMs = remedy === "retry" ? backoff(error, failure, failedAttempts, retry) : 0;
      if (Date.now() + delayMs >= settings.endsAt)
        throw toConversationError(error, failure, usage, NoTimeToRetry);
      settings.onRetry({ attempt, delayMs, error });
      await sleep(delayMs, signal);
    }
  }
  throw abortedBy(signal.reason, usage);
}

/** Jitter keeps runs that were throttled together from coming back together. */
function backoff(
  error: unknown,
  { code }: Failure,
  failedAttempts: number,
  { baseDelayMs }: RetryPolicy,
): number {
  const ceiling = Math.min(
    baseDelayMs * (code === "throttled" ? 5 : 1) * 2 ** (failedAttempts - 1),
    MAX_DELAY_MS,
  );
  const askedMs = Number((Object(error) as SdkError).$response?.headers?.["retry-after"]) * 1000 || 0;
  return Math.round(Math.min(askedMs, MAX_DELAY_MS) + ceiling * (0.25 + 0.75 * Math.random()));
}

function toConversationError(
  cause: unknown,
  { code, advice }: Failure,
  usage: Usage,
  Kind = ConversationError,
): ConversationError {
  const requestId = (Object(cause) as SdkError).$metadata?.requestId;
  const said = maskSecrets(describeError(cause)).slice(0, 1000).replace(/\.$/, "");
  const message = `The model call failed: ${said}. ${advice}${requestId ? ` (AWS request id ${requestId})` : ""}`;
  return new Kind(code, message, { cause, usage, requestId });
}
