import { ChatBedrockConverse } from "@langchain/aws";
import { bedrockPromptCachingMiddleware, createAgent, summarizationMiddleware, tool } from "langchain";
import { MAX_STEPS, MODEL_ID } from "../settings.mjs";
import { INPUT_SCHEMA } from "../trace.mjs";

/** A step passes through the nodes of the middleware, the model and the tools. */
const NODES_PER_STEP = 3;

export function startChat({ system, tools }, { cache, summariseAt }) {
  const model = new ChatBedrockConverse({ model: MODEL_ID, region: process.env.AWS_REGION });
  const agent = createAgent({
    model,
    systemPrompt: system,
    tools: tools.map(({ run, ...spec }) => tool(run, { ...spec, schema: INPUT_SCHEMA })),
    middleware: [
      summariseAt && summarizationMiddleware({ model, trigger: { tokens: summariseAt } }),
      cache && bedrockPromptCachingMiddleware(),
    ].filter(Boolean),
  });
  let history = [];
  return async (prompt) => {
    const input = { messages: [...history, { role: "user", content: prompt }] };
    history = (await agent.invoke(input, { recursionLimit: NODES_PER_STEP * MAX_STEPS })).messages;
    return history.at(-1).text;
  };
}
