import {
  ConverseCommand,
  ConverseStreamCommand,
  type BedrockRuntimeClient,
  type ConverseRequest,
  type ConverseResponse,
} from "@aws-sdk/client-bedrock-runtime";
import { Scope, untilAborted } from "../support/abort.js";
import { markUnsent, type SdkError } from "./failures.js";
import type { Outgoing } from "./model-fit.js";
import { ReplyAssembler, type OnDelta } from "./reply-assembler.js";
import { checkSdk } from "./sdk-version.js";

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
}

const IN_PLACE_OF_RETRIES = {
  name: "retryMiddleware",
  step: "finalizeRequest",
  priority: "high",
  override: true,
} as const;

/** One attempt, which ends in a whole reply or an error, and in bounded time. */
export async function send({ request, stream }: Outgoing, settings: SendSettings): Promise<ConverseResponse> {
  await checkSdk(settings.client);
  const scope = new Scope(settings.signal);
  try {
    if (stream) return await converseStream(request, scope, settings);
    return await converse(request, scope, settings);
  } catch (error) {
    const reason: unknown = scope.signal.aborted ? scope.signal.reason : error;
    // Frees the connection of a stream that was given up halfway.
    scope.abort(error);
    throw reason;
  } finally {
    scope.release();
  }
}

async function converse(request: ConverseRequest, scope: Scope, { client, timeouts }: SendSettings) {
  const command = new ConverseCommand(request);
  const attempt = singleAttempt();
  command.middlewareStack.add(attempt.middleware, IN_PLACE_OF_RETRIES);
  scope.limit(timeouts.requestMs, () => silentFor(timeouts.requestMs));
  const sending = client.send(command, { abortSignal: scope.signal }).catch(attempt.rethrow);
  const response = await untilAborted(sending, scope.signal);
  if (!response.stopReason) throw new Error("The reply is incomplete");
  return response;
}

async function converseStream(
  request: ConverseRequest,
  scope: Scope,
  { client, timeouts, onDelta }: SendSettings,
) {
  const command = new ConverseStreamCommand(request);
  const attempt = singleAttempt();
  command.middlewareStack.add(attempt.middleware, IN_PLACE_OF_RETRIES);
  const reply = new ReplyAssembler(onDelta);
  const idleMs = Math.min(timeouts.idleMs, timeouts.requestMs);
  let $metadata: SdkError["$metadata"];

  // One timer that looks at the clock is much cheaper than setting it anew for each event.
  let heardAt = performance.now();
  const allowedMs = () => (reply.mayBeSilent ? timeouts.requestMs : idleMs);
  scope.limit(
    idleMs,
    () => silentFor(allowedMs()),
    () => Math.min(idleMs, heardAt + allowedMs() - performance.now()),
  );

  async function read() {
    const response = await client.send(command, { abortSignal: scope.signal }).catch(attempt.rethrow);
    $metadata = response.$metadata;
    for await (const event of response.stream ?? []) {
      scope.signal.throwIfAborted();
      reply.add(event);
      heardAt = performance.now();
    }
    // The SDK's HTTP/2 handler ends a broken stream just as it ends a whole one.
    if (!reply.isComplete) throw new Error("The stream ended before the reply did");
  }

  try {
    await untilAborted(read(), scope.signal);
  } catch (error) {
    if (!reply.isComplete) {
      if (error !== scope.signal.reason) {
        // An exception inside a stream does not say which request it belongs to.
        const failure = Object(error) as SdkError;
        failure.$metadata ??= { requestId: $metadata?.requestId };
      }
      throw error;
    }
    // Only the usage comes after `messageStop`, and that is not worth a second reply.
    scope.abort(error);
  }
  return { ...reply.response(), $metadata };
}

/**
 * Takes the place of the client's retry middleware for one command, so that attempts do not multiply.
 * An error from before that point never reached the network.
 */
function singleAttempt() {
  let isResolved = false;
  let isSent = false;
  return {
    middleware<Input, Output>(this: void, next: (input: Input) => Output) {
      isResolved = true;
      return (input: Input) => {
        isSent = true;
        return next(input);
      };
    },
    rethrow(this: void, error: unknown): never {
      // A test double, or a client that caches its middleware, never resolves this one.
      if (isResolved && !isSent) markUnsent(error);
      throw error;
    },
  };
}

function silentFor(ms: number): DOMException {
  return new DOMException(`Bedrock sent nothing for ${ms} ms`, "TimeoutError");
}
