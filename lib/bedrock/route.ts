// The SDK resolves its middleware anew for every request that has an abort signal, which is a tenth of a step's CPU.
// So requests that follow each other in a run share what it has resolved, and the signal that goes with it.
import type {
  $Command,
  BedrockRuntimeClient,
  BedrockRuntimeClientResolvedConfig,
  ConverseRequest,
  ServiceInputTypes,
  ServiceOutputTypes,
} from "@aws-sdk/client-bedrock-runtime";
import { Scope } from "../support/abort.js";
import { markUnsent } from "./failures.js";
import type { FastDeltas } from "./fast-deltas.js";
import { readRepliesFast } from "./fast-reply.js";
import { isStock, middlewareOf } from "./shared-client.js";
import { writeMessagesOnce } from "./written-messages.js";

type Command<Output extends ServiceOutputTypes> = $Command<
  ConverseRequest,
  Output,
  BedrockRuntimeClientResolvedConfig,
  ServiceInputTypes,
  ServiceOutputTypes
>;

/** A client would otherwise retry each of our attempts. */
const IN_PLACE_OF_RETRIES = {
  name: "retryMiddleware",
  step: "finalizeRequest",
  priority: "high",
  override: true,
} as const;

/** A way through a client for commands of one kind, one at a time, until one of them is aborted. */
export class Route {
  readonly scope = new Scope();
  /** It is part of the first command's middleware, so a route's streams share it. */
  reader: FastDeltas | undefined;
  #handler: unknown;
  /** A test double never gets as far as `preparing`. */
  #stage: "new" | "preparing" | "sent" = "new";

  constructor(
    private readonly client: BedrockRuntimeClient,
    readonly isStreamed: boolean,
  ) {}

  get mayCarryMore(): boolean {
    return this.#handler !== undefined && !this.scope.signal.aborted;
  }

  /** Sends once. What the library has added to a route's first command also serves the later ones. */
  async send<Output extends ServiceOutputTypes>(command: Command<Output>): Promise<Output> {
    const abortSignal = this.scope.signal;
    const ownMiddleware = middlewareOf(command);
    const resolve = command.resolveMiddleware.bind(command);
    command.resolveMiddleware = (stack, config, options?: { abortSignal?: unknown }) => {
      this.#stage = "preparing";
      // A wrapper of `send` may have given this one command another client, signal or middleware.
      const isAsSent =
        stack === this.client.middlewareStack &&
        options?.abortSignal === abortSignal &&
        middlewareOf(command) === ownMiddleware;
      if (isAsSent && this.#handler) return this.#handler as ReturnType<typeof resolve>;

      command.middlewareStack.add(this.#noteSending, IN_PLACE_OF_RETRIES);
      // The caller's own middleware or handler may count on the SDK's body, and a new context and signal each time.
      // The client is judged anew here, since a tracer may add its middleware only inside `send`.
      const isOursAlone = isAsSent && isStock(this.client);
      if (isOursAlone) writeMessagesOnce(command.middlewareStack);
      if (isOursAlone && !this.isStreamed) readRepliesFast(command.middlewareStack, this.client.config);
      const handler = resolve(stack, config, options);
      this.#handler = isOursAlone ? handler : undefined;
      return handler;
    };
    try {
      return await this.client.send(command, { abortSignal });
    } catch (error) {
      if (this.#stage === "preparing") markUnsent(error);
      throw error;
    }
  }

  readonly #noteSending =
    <Args, Result>(next: (args: Args) => Result) =>
    (args: Args) => {
      this.#stage = "sent";
      return next(args);
    };
}

/** One run's routes through one client. */
export class Routes {
  /** Whether nothing of the caller's gets hold of a request. */
  readonly isStock: boolean;
  #idle: Route | undefined;

  constructor(readonly client: BedrockRuntimeClient) {
    this.isStock = isStock(client);
  }

  take(isStreamed: boolean): Route {
    const idle = this.#idle;
    this.#idle = undefined;
    return idle?.isStreamed === isStreamed ? idle : new Route(this.client, isStreamed);
  }

  giveBack(route: Route): void {
    if (route.mayCarryMore) this.#idle = route;
  }
}
