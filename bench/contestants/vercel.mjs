import { amazonBedrock } from "@ai-sdk/amazon-bedrock";
import { generateText, isStepCount, streamText, tool } from "ai";
import { MAX_STEPS, MAX_TOKENS, MODEL_ID, SYSTEM } from "../workload/settings.mjs";
import { TOOLS } from "../workload/tools.mjs";
import { ZOD_SCHEMAS } from "../workload/zod-schemas.mjs";

export const options = {
  model: amazonBedrock(MODEL_ID),
  instructions: SYSTEM,
  maxOutputTokens: MAX_TOKENS,
  tools: Object.fromEntries(
    TOOLS.map(({ name, description, run }) => [
      name,
      tool({ description, inputSchema: ZOD_SCHEMAS[name], execute: run }),
    ]),
  ),
  stopWhen: isStepCount(MAX_STEPS),
};

export async function converse(prompt) {
  const result = await generateText({ ...options, prompt });
  return result.text;
}

export async function stream(prompt, { onText, onToolInput }) {
  for await (const part of streamText({ ...options, prompt }).stream) {
    if (part.type === "text-delta") onText(part.text);
    else if (part.type === "tool-input-delta") onToolInput(part.delta);
    else if (part.type === "error") throw part.error;
  }
}
