// The read-only tools of an MCP server, which may see this project's reference pages and nothing else.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createToolbox, runConversation } from "converse-tools";
import { mcpTools } from "converse-tools/mcp";
import { runSample } from "./support/model.js";
import { printToolEvent } from "./support/print.js";
import { files } from "./support/scripts.js";

runSample(files, async ({ client, modelId, question }) => {
  const args = [
    require.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"),
    `${__dirname}/../docs/reference`,
  ];
  const mcp = new Client({ name: "converse-tools-sample", version: "1.0.0" });
  await mcp.connect(new StdioClientTransport({ command: process.execPath, args, stderr: "ignore" }));
  try {
    const tools = await mcpTools(mcp, {
      filter: (tool) => tool.annotations?.readOnlyHint === true,
    });
    console.log(question);
    const result = await runConversation({
      client,
      modelId,
      toolbox: createToolbox(tools),
      prompt: question,
      inferenceConfig: { maxTokens: 1024 },
      onEvent: printToolEvent,
    });
    console.log(result.status === "done" ? result.text : `The run ended with the status ${result.status}.`);
  } finally {
    await mcp.close();
  }
});
