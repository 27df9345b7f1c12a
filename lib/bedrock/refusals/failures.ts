import {
  ConversationError,
  GO_ON,
  type ConversationErrorCode,
} from "../../support/errors/conversation-error.js";
import { describeError } from "../../support/errors/describe-error.js";
import type { SdkError } from "../../support/retries.js";
import { CHECK_CREDENTIALS, MALFORMED, TOO_LONG, UPGRADE_SDK } from "./settings.js";
import { refusalFor, type Refusal } from "./table.js";

/** The model's fault, which asking again may cure. */
export class MalformedReply extends Error {}
export class OversizedReply extends Error {}
export class OutdatedSdk extends Error {}
/** Its cause was thrown before the request was ready to go. */
export class UnsentRequest extends Error {}
/** A failure that would have been retried, but for the deadline. */
export class NoTimeToRetry extends ConversationError {}

export interface Failure {
  code: ConversationErrorCode;
  /** `wait` resends later, `reask` resends at once, and `recover` looks for something to give up. */
  remedy?: "wait" | "reask" | "recover";
  advice: string;
  refusal?: Refusal | undefined;
}

const NO_ACCESS =
  "Allow the IAM actions bedrock:InvokeModel and bedrock:InvokeModelWithResponseStream on the model and its inference profile. If they are allowed, the account has no model access for it yet.";
const NO_CREDENTIALS =
  "No usable AWS credentials were found. Set AWS_PROFILE, log in, or run under an IAM role.";
const NOT_FOUND = "Check modelId, and that the client's region offers the model.";
const CORRECT_IT = "Correct the field that it names. If modelId is an ARN, set modelFamily.";
const WAIT = `Wait a little. ${GO_ON}`;

/** Node's codes for a bad argument, address or certificate, which no retry cures. */
const SETUP_CODE = /^ERR_(INVALID|UNESCAPED|TLS_CERT)|CERT|^UNABLE_TO_/;

/** An error's message less its ARNs, since a role's name may hold any word. */
export function wordingOf(error: unknown): string {
  return describeError(error).replace(/\barn:\S+/g, "");
}

/** What a failed model call means. Exceptions inside a stream have a name but no status, and others the reverse. */
export function classify(thrown: unknown, { isUnsent }: { isUnsent: boolean }): Failure {
  const { name = "", $metadata: metadata = {} } = Object(thrown) as SdkError;
  const { httpStatusCode: status = 0 } = metadata;

  if (thrown instanceof OutdatedSdk) return { code: "invalid_request", advice: UPGRADE_SDK };
  if (thrown instanceof OversizedReply)
    return { code: "invalid_output", advice: "Set inferenceConfig.maxTokens." };
  // The SDK overflows its stack on a reply that is nested thousands of levels deep.
  if (thrown instanceof MalformedReply || (status === 200 && name === "RangeError")) {
    return { code: "invalid_output", remedy: "reask", advice: MALFORMED };
  }
  if (status === 429 || /^(Throttling|ServiceQuotaExceeded)/i.test(name)) {
    return {
      code: "throttled",
      remedy: "wait",
      advice: `${WAIT} A lower inferenceConfig.maxTokens reserves less of the quota.`,
    };
  }
  if (/^(Credentials|Token)ProviderError/.test(name))
    return { code: "access_denied", advice: NO_CREDENTIALS };

  const isDenied = status === 401 || status === 403 || /^AccessDenied/i.test(name);
  const isInvalid =
    (status >= 400 && status < 500 && status !== 408 && status !== 424) || /^Validation/i.test(name);
  const refusal = refusalFor(`${name}: ${wordingOf(thrown)}`, { isDenied });
  // While the clock is off, the SDK claims to have corrected it after almost any error.
  const mayBlameClock = isDenied ? !refusal?.remedies : /Signature|Expired|Skewed|InTheFuture/.test(name);
  const wasMended = (metadata.clockSkewCorrected && mayBlameClock) || metadata.credentialsInvalidated;
  // The SDK has set its clock or dropped the rejected credentials, and leaves the next attempt to us.
  if (wasMended && (isDenied || isInvalid)) {
    return { code: "access_denied", remedy: "wait", advice: refusal?.advice ?? CHECK_CREDENTIALS };
  }
  if (isDenied)
    return {
      code: "access_denied",
      remedy: refusal?.remedies && "recover",
      advice: refusal?.advice ?? adviceOnAccess(thrown),
      refusal,
    };
  if (refusal?.blames === "settings" && status < 500)
    return { code: "invalid_request", advice: refusal.advice ?? CORRECT_IT, refusal };
  // A provider's own complaint about these can come wrapped in any status.
  if (refusal?.blames === "reply")
    return { code: "invalid_output", remedy: "reask", advice: MALFORMED, refusal };
  if (refusal?.blames === "length" || status === 413)
    return { code: "context_overflow", remedy: "recover", advice: TOO_LONG, refusal };
  if (status === 404) return { code: "invalid_request", advice: NOT_FOUND };
  if (isInvalid || (refusal && status === 424))
    return { code: "invalid_request", remedy: "recover", advice: refusal?.advice ?? CORRECT_IT, refusal };
  if (isSetupFault(thrown, isUnsent))
    return {
      code: "invalid_request",
      advice: "Nothing was sent. Correct the client's settings or the request.",
    };
  return { code: "unavailable", remedy: "wait", advice: WAIT };
}

function adviceOnAccess(error: unknown): string {
  const [, action] =
    /authorized to perform:? ((?!bedrock:InvokeModel)[\w-]+:\w+)/.exec(wordingOf(error)) ?? [];
  return action ? `Allow the IAM action ${action}.` : NO_ACCESS;
}

function isSetupFault(thrown: unknown, isUnsent: boolean): boolean {
  const { name, code, cause, $metadata } = Object(thrown) as SdkError;
  if ($metadata?.httpStatusCode) return false;
  if (typeof code === "string") return SETUP_CODE.test(code);
  // Fetching credentials comes before the request, and can time out.
  return (isUnsent && name !== "TimeoutError") || (name === "TypeError" && !cause);
}
