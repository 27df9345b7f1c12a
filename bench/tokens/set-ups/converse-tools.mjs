import { createToolbox, defineTool, pageResults, runConversation } from "#converse-tools";
import { toolSearch } from "#converse-tools/search";
import { MAX_STEPS, MAX_TOKENS, MODEL_ID, SYSTEM } from "../../workload/settings.mjs";

export async function converse(prompt, catalogue, { search, page }) {
  const tools = catalogue.map((tool) => defineTool(tool));
  const result = await runConversation({
    modelId: MODEL_ID,
    system: SYSTEM,
    inferenceConfig: { maxTokens: MAX_TOKENS },
    // The default would cut the long result.
    toolbox: createToolbox(search ? toolSearch(tools) : tools, { maxResultChars: 5_000_000 }),
    maxSteps: MAX_STEPS,
    middleware: page ? [pageResults()] : [],
    prompt,
  });
  return result.text;
}
