// An operations agent: two MCP servers behind search, a role, a 3 MB log, a sub-agent, a fallback region and a guardrail.
import { createToolbox, defineTool, pageResults, runConversation } from "converse-tools";
import { guardTools } from "converse-tools/guardrails";
import { mcpTools } from "converse-tools/mcp";
import { toolSearch } from "converse-tools/search";
import { runOpsSample } from "./support/ops.js";

const ROLES = { viewer: /^(files_(read|list|search)|ops_get-sum|diagnose)/, admin: /./ };

runOpsSample(async ({ client, otherRegion, modelId, cheapModelId, guardrail, servers, question }) => {
  const diagnose = defineTool({
    name: "diagnose",
    description: "Has an assistant explain a line of a log, and suggest a fix.",
    inputSchema: { type: "object", properties: { line: { type: "string" } }, required: ["line"] },
    async run({ line }, parent) {
      const result = await runConversation({
        parent,
        client,
        modelId: cheapModelId,
        prompt: `Explain: ${line}`,
      });
      return result.status === "done" ? result.text : `No answer: ${result.status}.`;
    },
  });
  const catalogue = [
    ...(await mcpTools(servers.files, { prefix: "files_" })),
    ...(await mcpTools(servers.ops, { prefix: "ops_" })),
    diagnose,
  ];
  const everything = createToolbox(toolSearch(catalogue), { maxResultChars: 10_000_000 });
  const allowed = catalogue.map(({ name }) => name).filter((name) => ROLES.viewer.test(name));

  const result = await runConversation({
    client,
    modelId,
    toolbox: everything.only(allowed),
    prompt: question,
    inferenceConfig: { maxTokens: 1024 },
    cache: true,
    tokenBudget: 200_000,
    lastAnswer: true,
    fallbackModels: [{ modelId, client: otherRegion }],
    middleware: [pageResults({ previewChars: 2000 }), guardTools(guardrail)],
    onEvent: (event) => event.type === "tool_call" && console.log(`> ${event.name}`),
  });

  console.log(result.status === "done" ? result.text : `The run ended with the status ${result.status}.`);
  for (const { message } of result.warnings) console.log(`Warning: ${message}`);
  for (const [id, usage] of Object.entries(result.usageByModel))
    console.log(`${id}: ${usage.totalTokens} tokens`);
});
