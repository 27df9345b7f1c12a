import {
  ConversationError,
  GO_ON as CALL_AGAIN,
  type ConversationErrorCode,
} from "../messages/conversation-error.js";
import { describeError } from "../messages/describe-error.js";

/** The model's fault, which asking again may cure. */
export class MalformedReply extends Error {}
export class OversizedReply extends Error {}
/** A failure that would have been retried, but for the deadline. */
export class NoTimeToRetry extends ConversationError {}
export class OutdatedSdk extends Error {}

/** The first release with `outputConfig` and strict tools, and the start of our peer range. */
export const OLDEST_SDK = "3.983.0";

export interface Failure {
  code: ConversationErrorCode;
  /** `retry` waits and resends, `reask` resends at once, and `adapt` looks for a fallback. */
  remedy?: "retry" | "reask" | "adapt";
  advice: string;
}

/** The fields that the SDK and Node put on errors. */
export interface SdkError {
  name?: string;
  code?: unknown;
  cause?: unknown;
  $metadata?: {
    httpStatusCode?: number;
    requestId?: string;
    attempts?: number;
    clockSkewCorrected?: boolean;
    credentialsInvalidated?: boolean;
  };
  $response?: { headers?: Record<string, string> };
}

const OVERFLOW =
  /input is too long|prompt is too long|input tokens exceeded|too many (input tokens|total text bytes)|exceeds? (the )?(model.s )?(maximum )?context|context (length|window|limit)|maximum (context|prompt) length|input tokens exceeds? |length limit exceeded|request (entity |body )?(is )?too large/i;

const CHECK_CREDENTIALS =
  "Check the credentials and the clock, and that AWS_BEARER_TOKEN_BEDROCK is not set by mistake.";

const REFUSALS: { wording: RegExp; code: ConversationErrorCode; advice: string }[] = [
  {
    wording: /expired/i,
    code: "access_denied",
    advice: "The credentials have expired: refresh them, for example with `aws sso login`.",
  },
  {
    wording: /UnrecognizedClient|InvalidSignature|InvalidClientToken|token.* invalid|api key/i,
    code: "access_denied",
    advice: CHECK_CREDENTIALS,
  },
  {
    wording: /sts:AssumeRole/,
    code: "access_denied",
    advice: "Allow the IAM action sts:AssumeRole, and check the role's trust policy.",
  },
  {
    wording: /inference profile/i,
    code: "invalid_request",
    advice: "Use an inference profile as modelId: put `us.`, `eu.` or `global.` before the model's id.",
  },
  {
    wording: /end of its life|legacy/i,
    code: "invalid_request",
    advice: "The model is retired: set modelId to a current one.",
  },
  {
    wording: /model identifier|HTTP label: modelId/i,
    code: "invalid_request",
    advice: "Check modelId, and that the client's region offers the model.",
  },
  {
    wording: /use case details/i,
    code: "invalid_request",
    advice: "Request model access in the Bedrock console.",
  },
  {
    wording: /region (is missing|not accepted)/i,
    code: "invalid_request",
    advice: "Set AWS_REGION, or pass client: createClient({ region }).",
  },
];

const NO_ACCESS =
  "Allow the IAM actions bedrock:InvokeModel and bedrock:InvokeModelWithResponseStream on the model and its inference profile, and check model access in the Bedrock console.";
const UPGRADE_SDK = `Use @aws-sdk/client-bedrock-runtime ${OLDEST_SDK} or later. On Lambda, put it in your bundle, since the runtime's own copy may be older.`;
const GO_ON = `Wait a little. ${CALL_AGAIN}`;

/** An error's message less its ARNs, since a role's name may hold any word. */
export function wordingOf(error: unknown): string {
  return describeError(error).replace(/\barn:\S+/g, "");
}

/** What a failed model call means. Exceptions inside a stream have a name but no status, and others the reverse. */
export function classify(thrown: unknown): Failure {
  const { name = "", code, cause, $metadata: metadata = {} } = Object(thrown) as SdkError;
  const { httpStatusCode: status = 0 } = metadata;
  const text = `${name}: ${wordingOf(thrown)}`;

  // An old client behind a wrapper shows no version, but it fails on a newer command with these words.
  if (thrown instanceof OutdatedSdk || (status === 0 && /serializerMiddleware is not found/.test(text))) {
    return { code: "invalid_request", advice: UPGRADE_SDK };
  }
  if (thrown instanceof OversizedReply)
    return { code: "invalid_output", advice: "Set inferenceConfig.maxTokens." };
  // The SDK overflows its stack on a reply that is nested thousands of levels deep.
  if (
    thrown instanceof MalformedReply ||
    /invalid sequence/i.test(text) ||
    (status === 200 && name === "RangeError")
  ) {
    return {
      code: "invalid_output",
      remedy: "reask",
      advice: "Raise inferenceConfig.maxTokens, simplify the tools' names and schemas, or use another model.",
    };
  }
  if (status === 429 || /^(Throttling|ServiceQuotaExceeded)/i.test(name)) {
    return {
      code: "throttled",
      remedy: "retry",
      advice: `${GO_ON} A lower inferenceConfig.maxTokens reserves less of the quota.`,
    };
  }
  if (status === 413 || OVERFLOW.test(text)) {
    return {
      code: "context_overflow",
      advice: "Send a shorter prompt, or send it again with the middleware trimHistory({ maxTokens }).",
    };
  }
  if (/^(Credentials|Token)ProviderError/.test(name)) {
    return {
      code: "access_denied",
      advice: "No usable AWS credentials were found. Set AWS_PROFILE, log in, or run under an IAM role.",
    };
  }

  const isDenied = status === 401 || status === 403 || /^AccessDenied/i.test(name);
  const isRefused =
    (status >= 400 && status < 500 && status !== 408 && status !== 424) || /^Validation/i.test(name);
  const isNeverSent =
    status === 0 && !code && (/modelId|Region/.test(text) || (name === "TypeError" && !cause));
  const known = REFUSALS.find(
    (refusal) => (refusal.code === "access_denied") === isDenied && refusal.wording.test(text),
  );

  // The SDK has set its clock or dropped the rejected credentials, and leaves the next attempt to us.
  const isCured = metadata.clockSkewCorrected || metadata.credentialsInvalidated;
  if (isCured && (isDenied || isRefused)) {
    return { code: "access_denied", remedy: "retry", advice: known?.advice ?? CHECK_CREDENTIALS };
  }
  if (!isDenied && !isRefused && !isNeverSent) return { code: "unavailable", remedy: "retry", advice: GO_ON };
  if (known) return { code: known.code, advice: known.advice };
  if (isDenied)
    return { code: "access_denied", remedy: /caching/.test(text) ? "adapt" : undefined, advice: NO_ACCESS };
  if (status === 404)
    return {
      code: "invalid_request",
      advice: "Check modelId, the region, and model access in the Bedrock console.",
    };
  return {
    code: "invalid_request",
    remedy: "adapt",
    advice: "Correct the field that it names. If modelId is an ARN, set modelFamily.",
  };
}
