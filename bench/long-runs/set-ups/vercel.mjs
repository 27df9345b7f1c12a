import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { generateText, isStepCount, jsonSchema, pruneMessages, tool } from "ai";
import { CACHE_POINT, withNewestCached } from "../../simulation/vercel-cache.mjs";
import { MAX_STEPS, MODEL_ID } from "../settings.mjs";
import { INPUT_SCHEMA } from "../trace.mjs";

export function startChat({ system, tools }, { cache, pruneAtTokens = Infinity }) {
  const inputSchema = jsonSchema(INPUT_SCHEMA);
  const toolOf = ({ name, description, run }) => [name, tool({ description, inputSchema, execute: run })];
  let history = [];
  let lastTokens = 0;

  function prepareStep({ messages, steps }) {
    const isOver = (steps.at(-1)?.usage.inputTokens ?? lastTokens) > pruneAtTokens;
    // What is pruned stays pruned in the next question, so that the cache is lost only once.
    history = isOver ? pruneMessages({ messages, toolCalls: "before-last-message" }) : messages;
    return { messages: cache ? withNewestCached(history) : history };
  }

  return async (prompt) => {
    const { text, steps } = await generateText({
      model: createAmazonBedrock()(MODEL_ID),
      instructions: { role: "system", content: system, providerOptions: cache ? CACHE_POINT : undefined },
      tools: Object.fromEntries(tools.map(toolOf)),
      stopWhen: isStepCount(MAX_STEPS),
      prepareStep,
      messages: [...history, { role: "user", content: prompt }],
    });
    lastTokens = steps.at(-1).usage.inputTokens;
    history = [...history, { role: "assistant", content: text }];
    return text;
  };
}
