import {
  ConverseCommand,
  type ConverseRequest,
  type ConverseResponse,
} from "@aws-sdk/client-bedrock-runtime";
import { onAbort, untilAborted } from "../support/abort.js";
import { deepCopy } from "../support/values.js";
import type { Outgoing } from "./model-fit.js";
import type { OnDelta } from "./reply-assembler.js";
import type { Route, Routes } from "./route.js";
import { checkSdk } from "./sdk-version.js";

export interface Timeouts {
  /** For a whole reply; in a stream, for silence inside an open tool or reasoning block. Default 600,000. */
  requestMs: number;
  /** For any other silence in a stream. Default 120,000. */
  idleMs: number;
}

export interface SendSettings {
  routes: Routes;
  signal: AbortSignal;
  timeouts: Timeouts;
  onDelta: OnDelta;
  /** A streamed run brings this along, so that a program which never streams does not bundle it. */
  sendStreamed: SendStreamed | undefined;
}

export type SendStreamed = (
  request: ConverseRequest,
  route: Route,
  settings: SendSettings,
) => Promise<ConverseResponse>;

/** One attempt, which ends in a whole reply or an error, and in bounded time. */
export async function send({ request, stream }: Outgoing, settings: SendSettings): Promise<ConverseResponse> {
  const { routes, signal } = settings;
  await checkSdk(routes.client);
  const sendStreamed = stream ? settings.sendStreamed : undefined;
  // Later requests have the same messages, which the caller's middleware might change in place.
  const input = routes.isStock ? request : { ...request, messages: deepCopy(request.messages) };
  const route = routes.take(sendStreamed !== undefined);
  const { scope } = route;
  const unwatch = onAbort(signal, () => scope.abort(signal.reason));
  try {
    return await (sendStreamed ?? sendWhole)(input, route, settings);
  } catch (error) {
    const reason: unknown = scope.signal.aborted ? scope.signal.reason : error;
    // Frees the connection of a stream that was given up halfway.
    scope.abort(error);
    throw reason;
  } finally {
    unwatch();
    scope.release();
    routes.giveBack(route);
  }
}

async function sendWhole(request: ConverseRequest, route: Route, { timeouts }: SendSettings) {
  const { scope } = route;
  scope.limit(timeouts.requestMs, () => silentFor(timeouts.requestMs));
  const response = await untilAborted(route.send(new ConverseCommand(request)), scope.signal);
  if (!response.stopReason) throw new Error("The reply is incomplete");
  return response;
}

export function silentFor(ms: number): DOMException {
  return new DOMException(`Bedrock sent nothing for ${ms} ms`, "TimeoutError");
}
