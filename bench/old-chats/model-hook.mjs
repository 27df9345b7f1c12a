import { blocksOf, textOf } from "../simulation/text.mjs";
import { scriptedModel } from "./model.mjs";
import { BYTES_PER_TOKEN } from "./settings.mjs";

const IMAGE_TOKENS = 1600;

/** Middleware in which the scripted model answers, so that a chat is built with no requests. */
export function answerInProcess() {
  const replyTo = scriptedModel();
  return {
    model(request) {
      const content = replyTo(request);
      const inputTokens = tokensOf([...request.system, { json: request.toolConfig }, ...blocksOf(request)]);
      const outputTokens = tokensOf(content);
      return {
        output: { message: { role: "assistant", content } },
        stopReason: content.some(({ toolUse }) => toolUse) ? "tool_use" : "end_turn",
        usage: { inputTokens, outputTokens, totalTokens: inputTokens + outputTokens },
        metrics: { latencyMs: 1 },
      };
    },
  };
}

function tokensOf(blocks) {
  const ofBlock = (block) => (block.image ? IMAGE_TOKENS : Math.ceil(textOf(block).length / BYTES_PER_TOKEN));
  return blocks.reduce((sum, block) => sum + ofBlock(block), 0);
}
