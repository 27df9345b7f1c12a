// Apart from `createClient`, so that a program which assumes no role bundles none of that.
import { BedrockRuntimeClient, type BedrockRuntimeClientConfig } from "@aws-sdk/client-bedrock-runtime";
import { PooledHandler } from "./connection-pool.js";

export const DEFAULT_MAX_IDLE_MS = 60_000;

const middlewareAsMade = new WeakMap<BedrockRuntimeClient, string>();

export function newClient(config: BedrockRuntimeClientConfig): BedrockRuntimeClient {
  const client = new BedrockRuntimeClient({ authSchemePreference: authPreference(config), ...config });
  middlewareAsMade.set(client, middlewareOf(client));
  return client;
}

/** Whether a client was made here and has no middleware, `send` or request handler of the caller's. */
export function isStock(client: BedrockRuntimeClient): boolean {
  return (
    middlewareAsMade.get(client) === middlewareOf(client) &&
    client.send === (Object.getPrototypeOf(BedrockRuntimeClient.prototype) as BedrockRuntimeClient).send &&
    client.config?.requestHandler instanceof PooledHandler
  );
}

/** A test double may have none. */
function middlewareOf({ middlewareStack }: { middlewareStack?: { identify(): string[] } }): string {
  return String(middlewareStack?.identify());
}

let shared: BedrockRuntimeClient | undefined;

/** For a run that is given no client. It is what `createClient()` would give. */
export function sharedClient(): BedrockRuntimeClient {
  shared ??= newClient({ requestHandler: new PooledHandler(DEFAULT_MAX_IDLE_MS) });
  return shared;
}

/** Left alone, the SDK lets `AWS_BEARER_TOKEN_BEDROCK`, even an empty one, win over what the caller passed. */
function authPreference({ token, credentials }: BedrockRuntimeClientConfig): string[] | undefined {
  if (token) return ["httpBearerAuth"];
  const isTokenEmpty = process.env.AWS_BEARER_TOKEN_BEDROCK?.trim() === "";
  return credentials || isTokenEmpty ? ["sigv4"] : undefined;
}
