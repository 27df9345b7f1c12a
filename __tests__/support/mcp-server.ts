// An MCP server for both eras of the protocol. Run as a script, it serves stdio.
import { ProtocolError, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const properties = {
  text: { type: "string" },
  archived: { type: "boolean", default: true },
  region: { type: "string", "x-mcp-header": "Region" },
};

const handlers = {
  echo: (input) => ({ content: [{ type: "text", text: JSON.stringify(input) }] }),
  quota: () => Promise.reject(new ProtocolError(-32000, "Quota exceeded")),
  exit: () => process.exit(1),
};

export function createMcpServer() {
  const server = new Server({ name: "test", version: "1.0.0" }, { capabilities: { tools: {} } });
  const tools = Object.keys(handlers).map((name) => ({ name, inputSchema: { type: "object", properties } }));
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    const progressToken = params._meta?.progressToken;
    if (params.arguments.text === "slowly" && progressToken !== undefined) {
      await mcpReq.notify({
        method: "notifications/progress",
        params: { progressToken, progress: 1, total: 2 },
      });
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    return handlers[params.name](params.arguments);
  });
  return server;
}

if (require.main === module) serveStdio(createMcpServer);
