import {
  ConverseStreamCommand,
  type ConverseRequest,
  type ConverseResponse,
} from "@aws-sdk/client-bedrock-runtime";
import { untilAborted } from "../support/abort.js";
import type { SdkError } from "./failures.js";
import { FastDeltas } from "./fast-deltas.js";
import { ReplyAssembler } from "./reply-assembler.js";
import type { Route } from "./route.js";
import { silentFor, type SendSettings } from "./send.js";

/** Gives the response that Converse would have given. */
export async function sendStreamed(
  request: ConverseRequest,
  route: Route,
  { timeouts, onDelta }: SendSettings,
): Promise<ConverseResponse> {
  const command = new ConverseStreamCommand(request);
  const reader = (route.reader ??= new FastDeltas(command));
  const { scope } = route;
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
    const response = await route.send(command);
    $metadata = response.$metadata;
    await reader.read(response.stream, (event) => {
      scope.signal.throwIfAborted();
      reply.add(event);
      heardAt = performance.now();
    });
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
  return Object.assign(reply.response(), { $metadata });
}
