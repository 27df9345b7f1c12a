import * as sdk from "@aws-sdk/client-bedrock-runtime";
import { OutdatedSdk } from "../refusals/failures.js";
import { OLDEST_SDK } from "../refusals/settings.js";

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
