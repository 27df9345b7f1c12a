import { BedrockRuntimeClient, type BedrockRuntimeClientConfig } from "@aws-sdk/client-bedrock-runtime";
import { roleCredentials, type AssumeRoleParams } from "./assume-role.js";
import { PooledHandler } from "./connection-pool.js";

export interface ClientConfig extends BedrockRuntimeClientConfig {
  /** A role's ARN, or STS's `AssumeRole` parameters. It is assumed with `credentials`, or the default chain. */
  assumeRole?: string | AssumeRoleParams;
  /** A connection that has been idle for longer is not reused. Default 60,000. */
  maxIdleMs?: number;
}

/** A real `BedrockRuntimeClient` that reuses its connections, for streams too. Make one, outside the handler. */
export function createClient({
  assumeRole,
  maxIdleMs = 60_000,
  ...config
}: ClientConfig = {}): BedrockRuntimeClient {
  const { requestHandler: given = {} } = config;
  const requestHandler = "handle" in given ? given : new PooledHandler(maxIdleMs, given);
  const credentials = assumeRole
    ? roleCredentials(assumeRole, { ...config, requestHandler })
    : config.credentials;
  return new BedrockRuntimeClient({
    authSchemePreference: authPreference({ ...config, credentials }),
    ...config,
    credentials,
    requestHandler,
  });
}

let shared: BedrockRuntimeClient | undefined;

export function sharedClient(): BedrockRuntimeClient {
  shared ??= createClient();
  return shared;
}

/** Left alone, the SDK lets `AWS_BEARER_TOKEN_BEDROCK`, even an empty one, win over what the caller passed. */
function authPreference({ token, credentials }: BedrockRuntimeClientConfig): string[] | undefined {
  if (token) return ["httpBearerAuth"];
  const isTokenEmpty = process.env.AWS_BEARER_TOKEN_BEDROCK?.trim() === "";
  return credentials || isTokenEmpty ? ["sigv4"] : undefined;
}
