import type {
  $Command,
  BedrockRuntimeClient,
  BedrockRuntimeClientResolvedConfig,
  ConverseRequest,
  ServiceInputTypes,
  ServiceOutputTypes,
} from "@aws-sdk/client-bedrock-runtime";
import { IN_PLACE_OF_RETRIES } from "../../support/retries.js";
import { deepCopy } from "../../support/values.js";
import { isStock } from "../client/shared-client.js";
import { UnsentRequest } from "../refusals/failures.js";
import { WrittenMessages } from "./written-messages.js";

type Command<Output extends ServiceOutputTypes> = $Command<
  ConverseRequest,
  Output,
  BedrockRuntimeClientResolvedConfig,
  ServiceInputTypes,
  ServiceOutputTypes
>;

/** One run's way through one client. */
export class Transport {
  /** Absent if something of the caller's gets hold of a request, and so may change its messages in place. */
  readonly #written: WrittenMessages | undefined;

  constructor(readonly client: BedrockRuntimeClient) {
    this.#written = isStock(client) ? new WrittenMessages() : undefined;
  }

  /** What a command may be given. Later requests have the same messages, so only our own client gets those. */
  inputFor(request: ConverseRequest): ConverseRequest {
    return this.#written ? request : { ...request, messages: deepCopy(request.messages) };
  }

  /** Sends once. `onSent` is called as the request leaves. */
  async send<Output extends ServiceOutputTypes>(
    command: Command<Output>,
    abortSignal: AbortSignal,
    onSent?: () => void,
  ): Promise<Output> {
    let isBeingPrepared = false;
    // A test double's command may have no middleware, and its client runs none.
    const { middlewareStack } = command as Partial<Command<Output>>;
    middlewareStack?.add((next) => {
      isBeingPrepared = true;
      return (args) => {
        isBeingPrepared = false;
        onSent?.();
        return next(args);
      };
    }, IN_PLACE_OF_RETRIES);
    if (middlewareStack) this.#written?.serve(middlewareStack);

    try {
      return await this.client.send(command, { abortSignal });
    } catch (error) {
      throw isBeingPrepared ? new UnsentRequest("The request was not sent.", { cause: error }) : error;
    }
  }
}
