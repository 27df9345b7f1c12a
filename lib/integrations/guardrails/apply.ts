import {
  ApplyGuardrailCommand,
  type ApplyGuardrailResponse,
  type BedrockRuntimeClient,
  type GuardrailContentSource,
} from "@aws-sdk/client-bedrock-runtime";
import { withTimeout } from "../../support/abort.js";
import { Pacer } from "../../support/pacer.js";
import {
  IN_PLACE_OF_RETRIES,
  isDailyQuota,
  Retries,
  type RetryPolicy,
  type SdkError,
} from "../../support/retries.js";

const TIMEOUT_MS = 30_000;
const CHARS_PER_TEXT_UNIT = 1000;
/** At the pacer's widest gap, this sends about a quarter of the smallest quota, which is 25 text units a second. */
const WEIGHT_PER_TEXT_UNIT = 0.1;
/** Requests have a quota too, so a short one is not free. */
const LEAST_WEIGHT = 0.4;

/** Node's codes for a connection that failed or broke, as opposed to a bad address or certificate. */
const NETWORK_CODE = /^(E(?!RR_)[A-Z_]+$|ERR_HTTP2_|ERR_STREAM_|ERR_SOCKET_)/;

export interface Guardrail {
  client: BedrockRuntimeClient;
  guardrailIdentifier: string;
  guardrailVersion: string;
  signal: AbortSignal;
  retry: Partial<RetryPolicy> | undefined;
}

/** The quota belongs to an account and a region, so all of a client's guardrails share it. */
const pacers = new WeakMap<BedrockRuntimeClient, Pacer>();

/** One check with its retries, paced with the client's other checks. */
export async function applyGuardrail(
  text: string,
  source: GuardrailContentSource,
  { client, signal, retry, ...names }: Guardrail,
): Promise<ApplyGuardrailResponse> {
  const pacer = pacers.get(client) ?? new Pacer();
  pacers.set(client, pacer);
  const textUnits = Math.ceil(text.length / CHARS_PER_TEXT_UNIT);
  const retries = new Retries(pacer, {
    ...retry,
    weight: Math.max(textUnits * WEIGHT_PER_TEXT_UNIT, LEAST_WEIGHT),
  });

  for (;;) {
    await retries.turn(signal);
    const command = new ApplyGuardrailCommand({ ...names, source, content: [{ text: { text } }] });
    // A test double's command may have no middleware.
    (command as Partial<ApplyGuardrailCommand>).middlewareStack?.add((next) => next, IN_PLACE_OF_RETRIES);
    try {
      return await withTimeout(TIMEOUT_MS, signal, (abortSignal) => client.send(command, { abortSignal }));
    } catch (error) {
      const kind = signal.aborted ? undefined : passingKindOf(error);
      if (!kind || retries.afterFailure(error, kind) === undefined) throw error;
    }
  }
}

export function isDenied(error: unknown): boolean {
  return (Object(error) as SdkError).$metadata?.httpStatusCode === 403;
}

/** It is `undefined` for a failure that would only come again. */
function passingKindOf(error: unknown): "throttled" | "other" | undefined {
  const { name = "", message = "", code, $metadata = {} } = Object(error) as SdkError;
  const { httpStatusCode: status = 0, clockSkewCorrected, credentialsInvalidated } = $metadata;
  if (status === 429 || /^(Throttling|ServiceQuotaExceeded)/.test(name)) {
    return isDailyQuota(error) ? undefined : "throttled";
  }
  // The SDK has set its clock or dropped the rejected credentials, and leaves the next attempt to us.
  if (clockSkewCorrected || credentialsInvalidated) return "other";
  // With a 200, it was the body that broke off.
  if (status) return status >= 500 || status === 408 || status === 200 ? "other" : undefined;
  // The SDK's HTTP/2 handler gives a closed stream no code.
  const isNetwork = typeof code === "string" ? NETWORK_CODE.test(code) : /http2/i.test(message);
  return isNetwork || name === "TimeoutError" ? "other" : undefined;
}
