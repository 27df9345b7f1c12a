import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { generateText, isStepCount, jsonSchema, pruneMessages, tool, toolSearch } from "ai";
import { CACHE_POINT, withNewestCached } from "../../simulation/vercel-cache.mjs";
import { MAX_STEPS, MAX_TOKENS, MODEL_ID, SYSTEM } from "../../workload/settings.mjs";
import { BYTES_PER_TOKEN } from "../job.mjs";
import { SEARCH } from "../scripted-model.mjs";

export async function converse(prompt, catalogue, { search, cacheHistory, pruneOverTokens = Infinity }) {
  const tools = catalogue.map(({ name, description, inputSchema, run }) => [
    name,
    tool({ description, inputSchema: jsonSchema(inputSchema), execute: run, deferLoading: search }),
  ]);
  const result = await generateText({
    model: createAmazonBedrock()(MODEL_ID),
    // The provider puts no cache point among the tools, but this one covers them.
    instructions: { role: "system", content: SYSTEM, providerOptions: CACHE_POINT },
    maxOutputTokens: MAX_TOKENS,
    tools: Object.fromEntries(search ? [[SEARCH, toolSearch()], ...tools] : tools),
    stopWhen: isStepCount(MAX_STEPS),
    prepareStep({ messages }) {
      const kept = prunedOver(pruneOverTokens, messages);
      return { messages: cacheHistory ? withNewestCached(kept) : kept };
    },
    prompt,
  });
  return result.text;
}

function prunedOver(tokens, messages) {
  if (JSON.stringify(messages).length / BYTES_PER_TOKEN <= tokens) return messages;
  return pruneMessages({ messages, toolCalls: "before-last-message" });
}
