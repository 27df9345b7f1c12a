import {
  ConverseCommand,
  type BedrockRuntimeClient,
  type ConverseRequest,
  type ConverseResponse,
} from "@aws-sdk/client-bedrock-runtime";
import { Scope, untilAborted } from "../support/abort.js";
import type { Outgoing } from "./model-fit.js";
import type { OnDelta } from "./reply-assembler.js";
import { checkSdk } from "./sdk-version.js";
import { IN_PLACE_OF_RETRIES, silentFor, singleAttempt } from "./single-attempt.js";

export interface Timeouts {
  /** For a whole reply; in a stream, for silence inside an open tool or reasoning block. Default 600,000. */
  requestMs: number;
  /** For any other silence in a stream. Default 120,000. */
  idleMs: number;
}

export interface SendSettings {
  client: BedrockRuntimeClient;
  signal: AbortSignal;
  timeouts: Timeouts;
  onDelta: OnDelta;
  /** A streamed run brings this along, so that a program which never streams does not bundle it. */
  sendStreamed: SendStreamed | undefined;
}

export type SendStreamed = (
  request: ConverseRequest,
  scope: Scope,
  settings: SendSettings,
) => Promise<ConverseResponse>;

/** One attempt, which ends in a whole reply or an error, and in bounded time. */
export async function send({ request, stream }: Outgoing, settings: SendSettings): Promise<ConverseResponse> {
  await checkSdk(settings.client);
  const scope = new Scope(settings.signal);
  try {
    if (stream && settings.sendStreamed) return await settings.sendStreamed(request, scope, settings);
    return await sendWhole(request, scope, settings);
  } catch (error) {
    const reason: unknown = scope.signal.aborted ? scope.signal.reason : error;
    // Frees the connection of a stream that was given up halfway.
    scope.abort(error);
    throw reason;
  } finally {
    scope.release();
  }
}

async function sendWhole(request: ConverseRequest, scope: Scope, { client, timeouts }: SendSettings) {
  const command = new ConverseCommand(request);
  const attempt = singleAttempt();
  command.middlewareStack.add(attempt.middleware, IN_PLACE_OF_RETRIES);
  scope.limit(timeouts.requestMs, () => silentFor(timeouts.requestMs));
  const sending = client.send(command, { abortSignal: scope.signal }).catch(attempt.rethrow);
  const response = await untilAborted(sending, scope.signal);
  if (!response.stopReason) throw new Error("The reply is incomplete");
  return response;
}
