import { BedrockRuntimeClient, type BedrockRuntimeClientConfig } from "@aws-sdk/client-bedrock-runtime";
import type { AssumeRoleRequest, STSClient, STSClientConfig } from "@aws-sdk/nested-clients/sts";
import { renewingCredentials, type RenewingProvider } from "./renewing-credentials.js";

export interface AssumeRoleParams extends Omit<AssumeRoleRequest, "RoleSessionName"> {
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
  const request = { ...params, RoleSessionName: params.RoleSessionName ?? "converse-tools" };
  let sts: STSClient | undefined;

  return renewingCredentials(async () => {
    const { AssumeRoleCommand, STSClient } = await import("./sts.js");
    sts ??= new STSClient(stsConfig(config));
    const abortSignal = AbortSignal.timeout(STS_TIMEOUT_MS);
    const { Credentials } = await sts.send(new AssumeRoleCommand(request), { abortSignal });
    const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } = Credentials ?? {};
    if (!AccessKeyId || !SecretAccessKey || !Expiration) {
      throw new Error(`STS sent no credentials for ${request.RoleArn}`);
    }
    return {
      accessKeyId: AccessKeyId,
      secretAccessKey: SecretAccessKey,
      sessionToken: SessionToken,
      expiration: Expiration,
    };
  });
}

/** Everything that says who calls and by which route, but not `endpoint`, which is Bedrock's. */
function stsConfig(config: BedrockRuntimeClientConfig): STSClientConfig {
  // A client without the role fills in the rest from the environment and the profile, as the SDK always does.
  const resolved = new BedrockRuntimeClient(config).config;
  const speaksHttp2 = resolved.requestHandler.metadata?.handlerProtocol === "h2";
  return {
    credentials: resolved.credentials,
    profile: resolved.profile,
    region: resolved.region,
    useFipsEndpoint: resolved.useFipsEndpoint,
    useDualstackEndpoint: resolved.useDualstackEndpoint,
    ignoreConfiguredEndpointUrls: config.ignoreConfiguredEndpointUrls,
    // The handler holds any proxy and certificates. STS does not speak HTTP/2.
    requestHandler: speaksHttp2 ? undefined : resolved.requestHandler,
    logger: resolved.logger,
    userAgentAppId: resolved.userAgentAppId,
  };
}
