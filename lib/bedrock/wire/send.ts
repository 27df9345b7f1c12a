import {
  ConverseCommand,
  ConverseStreamCommand,
  type ConverseResponse,
} from "@aws-sdk/client-bedrock-runtime";
import { Scope, untilAborted } from "../../support/abort.js";
import { sumUsage, tokensOfBytes, tokensOfRequest, type Usage } from "../../support/converse/usage.js";
import type { SdkError } from "../../support/retries.js";
import type { Outgoing } from "../build-request.js";
import { checkSdk, type Transport } from "./transport.js";
import { FastDeltas } from "./fast-deltas.js";
import { ReplyAssembler, type OnDelta } from "./reply-assembler.js";

export interface Timeouts {
  /** For a whole reply; in a stream, for silence inside an open tool or reasoning block. Default 600,000. */
  requestMs: number;
  /** For any other silence in a stream. Default 120,000. */
  idleMs: number;
}

export interface SendSettings {
  signal: AbortSignal;
  timeouts: Timeouts;
  onDelta: OnDelta;
  /** Hears an estimate for a request that is billed, though Bedrock never said for how much. */
  onUnreported: (usage: Usage) => void;
}

/** One attempt, which ends in a whole reply or an error, and in bounded time. */
export async function send(
  { request, stream }: Pick<Outgoing, "request" | "stream">,
  transport: Transport,
  settings: SendSettings,
): Promise<ConverseResponse> {
  await checkSdk(transport.client);
  const input = transport.inputFor(request);
  const { timeouts } = settings;
  const scope = new Scope(settings.signal);
  const { signal } = scope;
  const reply = new ReplyAssembler(settings.onDelta);
  let isSent = false;
  let wasAccepted = false;
  const onSent = () => void (isSent = !signal.aborted);

  async function whole(): Promise<ConverseResponse> {
    scope.limit(timeouts.requestMs, () => silentFor(timeouts.requestMs));
    const response = await untilAborted(transport.send(new ConverseCommand(input), signal, onSent), signal);
    wasAccepted = true;
    if (!response.stopReason) throw new Error("The reply is incomplete");
    return response;
  }

  /** Gives the response that Converse would have given. */
  async function streamed(): Promise<ConverseResponse> {
    const command = new ConverseStreamCommand(input);
    const reader = new FastDeltas(command);
    const noteEvent = limitSilence(scope, reply, timeouts);
    let $metadata: SdkError["$metadata"];

    const read = async () => {
      const response = await transport.send(command, signal, onSent);
      $metadata = response.$metadata;
      await reader.read(response.stream, (event) => {
        signal.throwIfAborted();
        wasAccepted = true;
        reply.add(event);
        noteEvent();
      });
      return reply.response();
    };

    try {
      return Object.assign(await untilAborted(read(), signal), { $metadata });
    } catch (error) {
      if (reply.isComplete) {
        // Only the usage comes after `messageStop`, and that is not worth a second reply.
        scope.abort(error);
        return Object.assign(reply.response(), { $metadata });
      }
      // An exception inside a stream does not say which request it belongs to.
      if (error !== signal.reason)
        (Object(error) as SdkError).$metadata ??= { requestId: $metadata?.requestId };
      throw error;
    }
  }

  let response: ConverseResponse | undefined;
  try {
    response = await (stream ? streamed() : whole());
    return response;
  } catch (error) {
    const { aborted, reason } = signal as { aborted: boolean; reason: unknown };
    // A refusal comes at once, so a request that we gave up waiting for was most likely being worked on.
    const wasGivenUp = aborted && isSent;
    const brokeOff = !stream && (Object(error) as SdkError).$metadata?.httpStatusCode === 200;
    wasAccepted ||= wasGivenUp || brokeOff;
    // Frees the connection of a stream that was given up halfway.
    scope.abort(error);
    throw aborted ? reason : error;
  } finally {
    scope.release();
    if (wasAccepted && !response?.usage) {
      const inputTokens = tokensOfRequest(request);
      const outputTokens = tokensOfBytes(reply.writtenBytes);
      settings.onUnreported(sumUsage({ inputTokens, outputTokens, totalTokens: inputTokens + outputTokens }));
    }
  }
}

/** Gives the function to call at each event. One timer that looks at the clock is much cheaper than one for each. */
function limitSilence(scope: Scope, reply: ReplyAssembler, timeouts: Timeouts): () => void {
  const idleMs = Math.min(timeouts.idleMs, timeouts.requestMs);
  const allowedMs = () => (reply.mayBeSilent ? timeouts.requestMs : idleMs);
  let heardAt = performance.now();
  scope.limit(
    idleMs,
    () => silentFor(allowedMs()),
    () => Math.min(idleMs, heardAt + allowedMs() - performance.now()),
  );
  return () => void (heardAt = performance.now());
}

function silentFor(ms: number): DOMException {
  return new DOMException(`Bedrock sent nothing for ${ms} ms`, "TimeoutError");
}
