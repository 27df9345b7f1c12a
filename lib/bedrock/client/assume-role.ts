import { BedrockRuntimeClient, type BedrockRuntimeClientConfig } from "@aws-sdk/client-bedrock-runtime";
import type { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import { NodeHttpHandler } from "@smithy/node-http-handler";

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

interface TemporaryCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration: Date;
}

/** The form in which the SDK takes a provider that keeps its own credentials. */
export interface RenewingProvider {
  (options?: { forceRefresh?: boolean }): Promise<TemporaryCredentials>;
  /** Without it the SDK puts a cache of its own in front, which hides `invalidate`. */
  memoized: true;
  /** The SDK calls it when a service says that these credentials have expired. */
  invalidate(rejected: { accessKeyId: string }): void;
}

const RENEW_AHEAD_MS = 5 * 60_000;

const lastsFor = ({ expiration }: TemporaryCredentials, ms: number) => expiration.getTime() > Date.now() + ms;

/**
 * Keeps credentials until they are about to expire or are rejected. Simultaneous requests share one renewal.
 *
 * The SDK's caches do not do instead. A client's cannot be invalidated, and fails when an early renewal does.
 * A recent provider's answers one failed renewal with a warning on the console and a minute of expired credentials.
 */
function renewingCredentials(obtain: () => Promise<TemporaryCredentials>): RenewingProvider {
  let kept: TemporaryCredentials | undefined;
  let renewal: Promise<TemporaryCredentials> | undefined;

  async function renew(): Promise<TemporaryCredentials> {
    try {
      kept = await obtain();
      return kept;
    } catch (error) {
      // An early renewal that fails is no reason to give up credentials that still work.
      if (kept && lastsFor(kept, 0)) return kept;
      throw error;
    }
  }

  async function provide(options?: { forceRefresh?: boolean }): Promise<TemporaryCredentials> {
    if (kept && lastsFor(kept, RENEW_AHEAD_MS) && !options?.forceRefresh) return kept;
    renewal ??= renew().finally(() => {
      renewal = undefined;
    });
    return renewal;
  }

  function invalidate(rejected: { accessKeyId: string }): void {
    // A slow request may report credentials that have been replaced since.
    if (rejected.accessKeyId === kept?.accessKeyId) kept = undefined;
  }

  return Object.assign(provide, { memoized: true as const, invalidate });
}
