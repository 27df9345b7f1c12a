// Structural types, since a project has either version of the MCP SDK and need not have both.

/** A tool as its server lists it. */
export interface McpTool {
  name: string;
  title?: string;
  description?: string;
  inputSchema: {
    type: "object";
    properties?: Record<string, object>;
    required?: string[];
    [keyword: string]: unknown;
  };
  outputSchema?: Record<string, unknown>;
  annotations?: {
    title?: string;
    readOnlyHint?: boolean;
    destructiveHint?: boolean;
    idempotentHint?: boolean;
    openWorldHint?: boolean;
  };
  execution?: { taskSupport?: "forbidden" | "optional" | "required" };
  _meta?: Record<string, unknown>;
}

/** A `Client` from `@modelcontextprotocol/client` 2 or `@modelcontextprotocol/sdk` 1. */
export type McpClient = ClientV1 | ClientV2;

export interface ClientV1 {
  /** Not `Transport`, which neither SDK's would fit under `exactOptionalPropertyTypes`. */
  readonly transport: object | undefined;
  request(
    request: { method: string; params?: object | undefined },
    resultSchema: unknown,
    options?: RequestOptions,
  ): Promise<unknown>;
}

export interface ClientV2 extends ClientV1 {
  getProtocolEra(): string | undefined;
  callTool(
    params: { name: string; arguments?: Record<string, unknown> },
    options?: RequestOptions & { toolDefinition?: object },
  ): Promise<unknown>;
}

export interface RequestOptions {
  signal?: AbortSignal;
  timeout?: number;
  /** A server reports progress only for a request that has this. */
  onprogress?: (progress: unknown) => void;
}

export function transportOf(client: McpClient): Transport | undefined {
  return client.transport as Transport | undefined;
}

export interface Transport {
  /** True of version 2's Streamable HTTP transport. */
  readonly hasPerRequestStream?: boolean;
  send(message: JsonRpcMessage, options?: SendOptions): Promise<void>;
  onmessage?(message: JsonRpcMessage, extra?: unknown): void;
  onerror?(error: Error): void;
}

export interface SendOptions {
  onresumptiontoken?: ((token: string) => void) | undefined;
  onRequestStreamEnd?: (() => void) | undefined;
}

export interface JsonRpcMessage {
  id?: string | number | undefined;
  method?: string;
  result?: Record<string, unknown>;
  error?: unknown;
}
