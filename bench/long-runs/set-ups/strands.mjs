import { Agent, BedrockModel, SummarizingConversationManager, tool } from "@strands-agents/sdk";
import { AT_TOKENS, MODEL_ID } from "../settings.mjs";
import { INPUT_SCHEMA } from "../trace.mjs";

/** The share of the window at which `"auto"` summarises. Stating a smaller window moves that to our threshold. */
const SHARE = 0.85;
const SMALL_WINDOW = Math.round(AT_TOKENS / SHARE);

export function startChat({ system, tools }, { cache, contextManager, summaryRatio }) {
  const agent = new Agent({
    // It streams, as by default. Otherwise it overlooks cached tokens, and never reaches its threshold.
    model: new BedrockModel({
      modelId: MODEL_ID,
      ...(cache && { cacheConfig: { strategy: "auto" } }),
      ...((contextManager || summaryRatio) && { contextWindowLimit: SMALL_WINDOW }),
    }),
    tools: tools.map(({ run, ...spec }) => tool({ ...spec, inputSchema: INPUT_SCHEMA, callback: run })),
    systemPrompt: system,
    printer: false,
    contextManager,
    conversationManager: summaryRatio && summarising(summaryRatio),
  });
  return async (prompt) => (await agent.invoke(prompt)).toString();
}

function summarising(summaryRatio) {
  const proactiveCompression = { compressionThreshold: SHARE };
  return new SummarizingConversationManager({ summaryRatio, proactiveCompression });
}
