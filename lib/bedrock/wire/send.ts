import {
  ConverseCommand,
  ConverseStreamCommand,
  type ConverseRequest,
  type ConverseResponse,
} from "@aws-sdk/client-bedrock-runtime";
import { tokensOfBytes, tokensOfRequest } from "../../support/converse/token-estimate.js";
import { sumUsage, type Usage } from "../../support/converse/usage.js";
import { Scope, untilAborted } from "../../support/abort.js";
import type { SdkError } from "../refusals/failures.js";
import { FastDeltas } from "./fast-deltas.js";
import type { Outgoing } from "../build-request.js";
import { ReplyAssembler, type OnDelta } from "./reply-assembler.js";
import { checkSdk } from "../client/sdk-version.js";
import type { Transport } from "./transport.js";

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
  const sending = new Sending(transport.inputFor(request), transport, settings);
  let response: ConverseResponse | undefined;
  try {
    response = await sending.run(stream);
    return response;
  } finally {
    if (sending.wasAccepted && !response?.usage) {
      const inputTokens = tokensOfRequest(request);
      const outputTokens = tokensOfBytes(sending.writtenBytes);
      settings.onUnreported(sumUsage({ inputTokens, outputTokens, totalTokens: inputTokens + outputTokens }));
    }
  }
}

class Sending {
  readonly #scope: Scope;
  readonly #reply: ReplyAssembler;
  #isSent = false;
  #wasAccepted = false;

  constructor(
    private readonly request: ConverseRequest,
    private readonly transport: Transport,
    private readonly settings: SendSettings,
  ) {
    this.#scope = new Scope(settings.signal);
    this.#reply = new ReplyAssembler(settings.onDelta);
  }

  get wasAccepted(): boolean {
    return this.#wasAccepted;
  }

  get writtenBytes(): number {
    return this.#reply.writtenBytes;
  }

  async run(isStreamed: boolean): Promise<ConverseResponse> {
    const scope = this.#scope;
    try {
      return await (isStreamed ? this.#streamed() : this.#whole());
    } catch (error) {
      const { aborted, reason } = scope.signal as { aborted: boolean; reason: unknown };
      // A refusal comes at once, so a request that we gave up waiting for was most likely being worked on.
      const wasGivenUp = aborted && this.#isSent;
      const brokeOff = !isStreamed && (Object(error) as SdkError).$metadata?.httpStatusCode === 200;
      this.#wasAccepted ||= wasGivenUp || brokeOff;
      // Frees the connection of a stream that was given up halfway.
      scope.abort(error);
      throw aborted ? reason : error;
    } finally {
      scope.release();
    }
  }

  readonly #onSent = () => void (this.#isSent = !this.#scope.signal.aborted);

  async #whole(): Promise<ConverseResponse> {
    const { requestMs } = this.settings.timeouts;
    const { signal } = this.#scope;
    this.#scope.limit(requestMs, () => silentFor(requestMs));
    const command = new ConverseCommand(this.request);
    const response = await untilAborted(this.transport.send(command, signal, this.#onSent), signal);
    this.#wasAccepted = true;
    if (!response.stopReason) throw new Error("The reply is incomplete");
    return response;
  }

  /** Gives the response that Converse would have given. */
  async #streamed(): Promise<ConverseResponse> {
    const { signal } = this.#scope;
    const command = new ConverseStreamCommand(this.request);
    const reader = new FastDeltas(command);
    const noteEvent = this.#limitSilence();
    let $metadata: SdkError["$metadata"];

    const read = async () => {
      const response = await this.transport.send(command, signal, this.#onSent);
      $metadata = response.$metadata;
      await reader.read(response.stream, (event) => {
        signal.throwIfAborted();
        this.#wasAccepted = true;
        this.#reply.add(event);
        noteEvent();
      });
      return this.#reply.response();
    };

    try {
      return Object.assign(await untilAborted(read(), signal), { $metadata });
    } catch (error) {
      if (this.#reply.isComplete) {
        // Only the usage comes after `messageStop`, and that is not worth a second reply.
        this.#scope.abort(error);
        return Object.assign(this.#reply.response(), { $metadata });
      }
      // An exception inside a stream does not say which request it belongs to.
      if (error !== signal.reason)
        (Object(error) as SdkError).$metadata ??= { requestId: $metadata?.requestId };
      throw error;
    }
  }

  /** Gives the function to call at each event. One timer that looks at the clock is much cheaper than one for each. */
  #limitSilence(): () => void {
    const { timeouts } = this.settings;
    const idleMs = Math.min(timeouts.idleMs, timeouts.requestMs);
    const allowedMs = () => (this.#reply.mayBeSilent ? timeouts.requestMs : idleMs);
    let heardAt = performance.now();
    this.#scope.limit(
      idleMs,
      () => silentFor(allowedMs()),
      () => Math.min(idleMs, heardAt + allowedMs() - performance.now()),
    );
    return () => void (heardAt = performance.now());
  }
}

function silentFor(ms: number): DOMException {
  return new DOMException(`Bedrock sent nothing for ${ms} ms`, "TimeoutError");
}
