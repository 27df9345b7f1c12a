import { markUnsent } from "./failures.js";

export const IN_PLACE_OF_RETRIES = {
  name: "retryMiddleware",
  step: "finalizeRequest",
  priority: "high",
  override: true,
} as const;

/**
 * Takes the place of the client's retry middleware for one command, so that attempts do not multiply.
 * An error from before that point never reached the network.
 */
export function singleAttempt() {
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

export function silentFor(ms: number): DOMException {
  return new DOMException(`Bedrock sent nothing for ${ms} ms`, "TimeoutError");
}
