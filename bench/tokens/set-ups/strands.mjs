import { Agent, BedrockModel, tool } from "@strands-agents/sdk";
import { ContextOffloader } from "@strands-agents/sdk/vended-plugins/context-offloader";
import { MAX_TOKENS, MODEL_ID, SYSTEM } from "../../workload/settings.mjs";

export async function converse(prompt, catalogue, { offloader, contextManager }) {
  const cacheConfig = { strategy: "auto" };
  const agent = new Agent({
    model: new BedrockModel({ modelId: MODEL_ID, maxTokens: MAX_TOKENS, stream: false, cacheConfig }),
    tools: catalogue.map(({ run, ...spec }) => tool({ ...spec, callback: run })),
    systemPrompt: SYSTEM,
    printer: false,
    plugins: offloader ? [new ContextOffloader({})] : [],
    contextManager,
  });
  const result = await agent.invoke(prompt);
  return result.toString();
}
