import type { BedrockRuntimeClient, BedrockRuntimeClientConfig } from "@aws-sdk/client-bedrock-runtime";
import { roleCredentials, type AssumeRoleParams } from "./assume-role.js";
import { PooledHandler } from "./connection-pool.js";
import { DEFAULT_MAX_IDLE_MS, newClient } from "./shared-client.js";

export interface ClientConfig extends BedrockRuntimeClientConfig {
  /** A role's ARN, or STS's `AssumeRole` parameters. It is assumed with `credentials`, or the default chain. */
  assumeRole?: string | AssumeRoleParams;
  /** A connection that has been idle for longer is not reused. Default 60,000. */
  maxIdleMs?: number;
}

/** A real `BedrockRuntimeClient` that reuses its connections, for streams too. Make one, outside the handler. */
export function createClient({
  assumeRole,
  maxIdleMs = DEFAULT_MAX_IDLE_MS,
  ...config
}: ClientConfig = {}): BedrockRuntimeClient {
  const { requestHandler: given = {} } = config;
  const requestHandler = "handle" in given ? given : new PooledHandler(maxIdleMs, given);
  const credentials = assumeRole
    ? roleCredentials(assumeRole, { ...config, requestHandler })
    : config.credentials;
  return newClient({ ...config, credentials, requestHandler });
}
