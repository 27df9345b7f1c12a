import { BedrockRuntimeClient, type BedrockRuntimeClientConfig } from "@aws-sdk/client-bedrock-runtime";
import type { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import {
  renewingCredentials,
  type RenewingProvider,
  type TemporaryCredentials,
} from "./renewing-credentials.js";

type StsConfig = Parameters<typeof fromTemporaryCredentials>[0]["clientConfig"];
type ResolvedConfig = BedrockRuntimeClient["config"];

export interface AssumeRoleParams extends Omit<
  Parameters<typeof fromTemporaryCredentials>[0]["params"],
  "RoleSessionName"
> {
  /** Default "converse-tools". */
  RoleSessionName?: string;
}

/** Every request of the client waits for a renewal, so one that hangs must end. */
const STS_TIMEOUT_MS = 30_000;

/** A role's credentials, which are got with those that a client with this `config` would have had. */
export function roleCredentials(
  role: string | AssumeRoleParams,
  config: BedrockRuntimeClientConfig,
): RenewingProvider {
  const params = typeof role === "string" ? { RoleArn: role } : role;
  let source: ResolvedConfig | undefined;

  return renewingCredentials(() => {
    // A client without the role fills in the rest from the environment and the profile, as the SDK always does.
    source ??= new BedrockRuntimeClient(config).config;
    return assume(params, source);
  });
}

async function assume(params: AssumeRoleParams, source: ResolvedConfig): Promise<TemporaryCredentials> {
  const { fromTemporaryCredentials } = await import("./role-provider.js");
  const { RoleSessionName, TokenCode } = params;
  // A new provider each time, since a recent one would answer from a cache of its own.
  const provider = fromTemporaryCredentials({
    params: { ...params, RoleSessionName: RoleSessionName ?? "converse-tools" },
    masterCredentials: source.credentials,
    // The provider ignores a `TokenCode` among the parameters.
    mfaCodeProvider: TokenCode ? () => Promise.resolve(TokenCode) : undefined,
    clientConfig: stsConfig(source),
    logger: source.logger,
  });

  const { expiration, ...keys } = await provider();
  if (!expiration) throw new Error(`STS sent credentials for ${params.RoleArn} with no expiration`);
  return { ...keys, expiration };
}

/** Everything that says by which route to call, but not `endpoint`, which is Bedrock's. */
function stsConfig(source: ResolvedConfig): StsConfig {
  return {
    profile: source.profile,
    region: source.region,
    useFipsEndpoint: source.useFipsEndpoint,
    useDualstackEndpoint: source.useDualstackEndpoint,
    ignoreConfiguredEndpointUrls: source.ignoreConfiguredEndpointUrls,
    requestHandler: stsHandler(source),
    userAgentAppId: source.userAgentAppId,
  };
}

/** The client's handler, which holds any proxy and certificates, under one time limit for all attempts. */
function stsHandler({ requestHandler }: ResolvedConfig): Pick<NodeHttpHandler, "handle"> {
  // STS does not speak HTTP/2.
  const handler = requestHandler.metadata?.handlerProtocol === "h2" ? new NodeHttpHandler() : requestHandler;
  // The provider takes no signal, and an older one waits for ever.
  const abortSignal = AbortSignal.timeout(STS_TIMEOUT_MS);
  return { handle: (request, options) => handler.handle(request, { ...options, abortSignal }) };
}
