import { createToolbox, defineTool, runConversation, streamConversation } from "#converse-tools";
import { JSON_SCHEMAS } from "../workload/json-schemas.mjs";
import { MAX_STEPS, MAX_TOKENS, MODEL_ID, SYSTEM } from "../workload/settings.mjs";
import { TOOLS } from "../workload/tools.mjs";

export const options = {
  modelId: MODEL_ID,
  system: SYSTEM,
  inferenceConfig: { maxTokens: MAX_TOKENS },
  toolbox: createToolbox(TOOLS.map((tool) => defineTool({ ...tool, inputSchema: JSON_SCHEMAS[tool.name] }))),
  maxSteps: MAX_STEPS,
};

export async function converse(prompt) {
  const result = await runConversation({ ...options, prompt });
  return result.text;
}

export async function stream(prompt, { onText, onToolInput }) {
  for await (const event of streamConversation({ ...options, prompt })) {
    if (event.type === "text") onText(event.delta);
    else if (event.type === "tool_input") onToolInput(event.delta);
  }
}
