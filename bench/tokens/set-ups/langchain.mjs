import { ChatBedrockConverse } from "@langchain/aws";
import {
  bedrockPromptCachingMiddleware,
  ClearToolUsesEdit,
  contextEditingMiddleware,
  createAgent,
  llmToolSelectorMiddleware,
  tool,
} from "langchain";
import { MAX_STEPS, MAX_TOKENS, MODEL_ID, SYSTEM } from "../../workload/settings.mjs";

export async function converse(prompt, catalogue, { selector, cache, clearOverTokens }) {
  const agent = createAgent({
    model: new ChatBedrockConverse({
      model: MODEL_ID,
      region: process.env.AWS_REGION,
      maxTokens: MAX_TOKENS,
    }),
    systemPrompt: SYSTEM,
    tools: catalogue.map(({ name, description, inputSchema, run }) =>
      tool(run, { name, description, schema: inputSchema }),
    ),
    middleware: [
      selector && llmToolSelectorMiddleware({}),
      clearOverTokens && clearingOver(clearOverTokens),
      cache && bedrockPromptCachingMiddleware(),
    ].filter(Boolean),
  });
  const input = { messages: [{ role: "user", content: prompt }] };
  const { messages } = await agent.invoke(input, { recursionLimit: 2 * MAX_STEPS + 1 });
  return messages.at(-1).text;
}

function clearingOver(tokens) {
  const edit = new ClearToolUsesEdit({ trigger: { tokens }, keep: { messages: 1 } });
  return contextEditingMiddleware({ edits: [edit] });
}
