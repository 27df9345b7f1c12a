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
import { OutdatedSdk, UnsentRequest } from "../refusals/failures.js";
import { WrittenMessages } from "./written-messages.js";
import { OLDEST_SDK } from "../refusals/settings.js";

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

import * as sdk from "@aws-sdk/client-bedrock-runtime";

/** A test double or a wrapper may have nothing but `send`. */
interface MaybeClient {
  config?: Partial<Pick<sdk.BedrockRuntimeClientResolvedConfig, "defaultUserAgentProvider">>;
}

const accepted = new WeakSet<MaybeClient>();

/** Refuses an SDK that would fail obscurely or drop fields in silence. Each client is looked at once. */
export async function checkSdk(client: MaybeClient): Promise<void> {
  if (accepted.has(client)) return;
  // The second enum came with `outputConfig`. A named import of it would stop an older SDK's program from loading.
  // A mock of the module has neither.
  if ("StopReason" in sdk && !("OutputFormatType" in sdk))
    throw new OutdatedSdk("the AWS SDK that was loaded is too old");

  const version = await versionOf(client);
  if (version && isOlder(version, OLDEST_SDK)) {
    throw new OutdatedSdk(`the client comes from version ${version} of the AWS SDK, which is too old`);
  }
  accepted.add(client);
}

/** A client may come from another copy of the SDK. It states its version in its user agent, even in a minified bundle. */
async function versionOf({ config }: MaybeClient): Promise<string | undefined> {
  if (typeof config?.defaultUserAgentProvider !== "function") return undefined;
  const userAgent = await config.defaultUserAgentProvider();
  return Array.isArray(userAgent) ? userAgent.find(([name]) => name === "aws-sdk-js")?.[1] : undefined;
}

function isOlder(version: string, than: string): boolean {
  const minorOf = (text: string) => Number(/^3\.(\d+)\./.exec(text)?.[1]);
  return minorOf(version) < minorOf(than);
}
