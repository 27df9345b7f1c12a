import { createToolbox, memoryStore, runConversation } from "#converse-tools";
import { MAX_STEPS, MODEL_ID } from "../settings.mjs";
import { INPUT_SCHEMA } from "../trace.mjs";

export function startChat({ system, tools }, { hasStore, compact }) {
  const toolbox = createToolbox(tools.map((tool) => ({ ...tool, inputSchema: INPUT_SCHEMA })));
  const options = { modelId: MODEL_ID, system, toolbox, maxSteps: MAX_STEPS, ...(compact && { compact }) };
  let history = hasStore ? { store: memoryStore(), conversationId: "chat" } : { messages: [] };
  return async (prompt) => {
    const result = await runConversation({ ...options, ...history, prompt });
    if (!hasStore) history = { messages: result.compacted ?? result.messages };
    return result.text;
  };
}
