import { amazonBedrock } from "@ai-sdk/amazon-bedrock";
import { generateText, isStepCount, jsonSchema, pruneMessages, tool, toolSearch } from "ai";
import { MAX_STEPS, MAX_TOKENS, MODEL_ID, SYSTEM } from "../../workload/settings.mjs";
import { BYTES_PER_TOKEN } from "../blocks.mjs";
import { SEARCH } from "../scripted-model.mjs";

const CACHE_POINT = { bedrock: { cachePoint: { type: "default" } } };

export async function converse(prompt, catalogue, { search, cacheHistory, pruneOverTokens = Infinity }) {
  const tools = catalogue.map(({ name, description, inputSchema, run }) => [
    name,
    tool({ description, inputSchema: jsonSchema(inputSchema), execute: run, deferLoading: search }),
  ]);
  const result = await generateText({
    model: amazonBedrock(MODEL_ID),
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

/** A step's messages carry over to the next, so the point of the step before is taken off. */
function withNewestCached(messages) {
  return messages.map((message, index) => ({
    ...message,
    providerOptions: index === messages.length - 1 ? CACHE_POINT : undefined,
  }));
}
