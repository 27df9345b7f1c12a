// An operations agent: two MCP servers behind search, a role, a 3 MB log, a sub-agent, a fallback region and a guardrail.
import { agentTool, createToolbox, pageResults, runConversation } from "converse-tools";
import { guardTools } from "converse-tools/guardrails";
import { mcpTools } from "converse-tools/mcp";
import { toolSearch } from "converse-tools/search";
import { runOpsSample } from "./support/ops.js";

const ROLES = { viewer: /^(files_(read|list|search)|ops_get-sum|diagnose)/, admin: /./ };

runOpsSample(async ({ client, otherRegion, modelId, cheapModelId, guardrail, servers, question }) => {
  const diagnose = agentTool({
    name: "diagnose",
    description: "Has an assistant explain a line of a log, and suggest a fix.",
    modelId: cheapModelId,
    system: "Explain the line of a log that you are given, and suggest a fix.",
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
