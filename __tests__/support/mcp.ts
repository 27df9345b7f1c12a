import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport as SseTransportV1 } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport as StdioTransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpTransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { afterTest, childEnv, bundleOf } from "./helpers.js";
import { createMcpServer } from "./mcp-server.js";

export const V1 = {
  title: "version 1",
  Client: ClientV1,
  Stdio: StdioTransportV1,
  Http: HttpTransportV1,
  Sse: SseTransportV1,
};
export const V2 = {
  title: "version 2",
  Client,
  Stdio: StdioClientTransport,
  Http: StreamableHTTPClientTransport,
  Sse: SSEClientTransport,
};
export const V2_MODERN = {
  ...V2,
  title: "version 2 with the protocol of 2026-07-28",
  options: { versionNegotiation: { mode: { pin: "2026-07-28" } } },
};

export async function connectMcp(transport, sdk = V1) {
  const client = new sdk.Client({ name: "test", version: "1.0.0" }, sdk.options);
  await client.connect(transport);
  afterTest(() => client.close());
  return client;
}

/** One of the reference servers, over stdio. */
export function startMcpServer(name, ...args) {
  const entry = require.resolve(`@modelcontextprotocol/server-${name}/dist/index.js`);
  return connectMcp(new V1.Stdio({ command: process.execPath, args: [entry, ...args], stderr: "ignore" }));
}

/** The server of `mcp-server.ts`, over stdio. */
export function overStdio(sdk) {
  const args = [bundleOf("__tests__/support/mcp-server.ts")];
  return connectMcp(new sdk.Stdio({ command: process.execPath, args, env: childEnv() }), sdk);
}

export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  afterTest(close);
  return { url: new URL(`http://127.0.0.1:${server.address().port}/mcp`), close };
}

/** The server of `mcp-server.ts`, over HTTP. `overrides` answer in its place, by JSON-RPC method or as `GET`. */
export async function overHttp(sdk, overrides = {}) {
  const serve = toNodeHandler(createMcpHandler(createMcpServer));
  const { url, close } = await listen(async (request, response) => {
    // With no idle connection to reuse, a call to a closed server is always refused, not reset.
    response.setHeader("connection", "close");
    const message = request.method === "POST" ? await json(request) : undefined;
    const pass = () => serve(request, response, message);
    const override = overrides[message?.method ?? request.method] ?? pass;
    await override({ message, request, response, pass });
  });
  const reconnectionOptions = {
    initialReconnectionDelay: 1,
    maxReconnectionDelay: 1,
    reconnectionDelayGrowFactor: 1,
    maxRetries: 2,
  };
  const client = await connectMcp(new sdk.Http(url, { reconnectionOptions }), sdk);
  return Object.assign(client, { closeServer: close });
}
