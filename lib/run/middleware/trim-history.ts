import type { ContentBlock, ConverseRequest, Message } from "@aws-sdk/client-bedrock-runtime";
import type { Middleware } from "../options.js";
import { blocksOf, mediaKind, mediaNote } from "../../support/converse/blocks.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { fairShare, shortened, textOfResult } from "../../support/converse/result-text.js";
import { tokensOfJson, tokensOfMessage } from "../../support/converse/token-estimate.js";
import { historyShortened } from "../../support/converse/warnings.js";
import { memoised, planTrim, withResultsCleared } from "./trim-plan.js";

/**
 * Middleware that keeps each request inside `maxTokens`, by estimate.
 * It clears old results first, then drops whole exchanges. The returned and stored history stays whole.
 */
export function trimHistory({ maxTokens }: { maxTokens: number }): Middleware {
  if (!(maxTokens >= 1)) throw new RangeError("trimHistory needs maxTokens from 1 up.");
  return {
    model(request, next, run) {
      const { messages = [], system, toolConfig } = request;
      const fixedTokens = tokensOfJson([system, toolConfig?.tools]);
      if (fixedTokens >= maxTokens) {
        throw invalidRequest(
          `The tools and system take about ${fixedTokens} tokens, and trimHistory's maxTokens is ${maxTokens}. Raise it, or offer fewer tools.`,
        );
      }
      const kept = trim(request, maxTokens - fixedTokens);
      if (kept.length !== messages.length || kept.some((message, index) => message !== messages[index])) {
        run.warn(historyShortened("it is over trimHistory's maxTokens"));
      }
      return next({ ...request, messages: kept });
    },
  };
}

function trim(request: ConverseRequest, budget: number): Message[] {
  const { messages = [] } = request;
  const { start, prompt, clearedBefore, cutAt, tokens } = planTrim(messages, budget);
  const staleBefore = cutAt - (needsLastReasoning(request) ? 1 : 0);

  const kept = messages.slice(start).map((message, offset) => {
    if (message.role === "assistant")
      return start + offset < staleBefore ? withoutReasoning(message) : message;
    return start + offset < clearedBefore ? withResultsCleared(message) : message;
  });
  const last = kept.at(-1);
  if (last && tokens > budget)
    kept[kept.length - 1] = withShorterResults(last, budget - (tokens - tokensOfMessage(last)));
  return prompt ? [prompt, ...kept] : kept;
}

/** With a thinking budget, Claude wants the reasoning of the turn in progress. */
function needsLastReasoning({ additionalModelRequestFields: fields }: ConverseRequest): boolean {
  return (fields as { thinking?: { type?: string } } | undefined)?.thinking?.type === "enabled";
}

const withoutReasoning = /* @__PURE__ */ memoised((message) => ({
  ...message,
  content: blocksOf(message).filter((block) => !block.reasoningContent),
}));

/** The last resort, when the newest results alone are over the budget. */
function withShorterResults(given: Message, tokens: number): Message {
  if (!blocksOf(given).some((block) => block.toolResult)) return given;
  const message = { ...given, content: blocksOf(given).map(withFilesAsNotes) };
  const lengths = message.content.flatMap(({ toolResult }) =>
    toolResult ? textOfResult(toolResult).length : [],
  );
  // A tenth is spare, for the blocks' own overhead.
  const share = (0.9 * tokens) / tokensOfMessage(message);
  const maxChars = fairShare(lengths, share * lengths.reduce((sum, length) => sum + length, 0));
  const content = message.content.map((block) =>
    block.toolResult ? { toolResult: shortened(block.toolResult, maxChars) } : block,
  );
  return { ...message, content };
}

function withFilesAsNotes(block: ContentBlock): ContentBlock {
  const content = block.toolResult?.content?.map((part) =>
    mediaKind(part) ? mediaNote(part, "it does not fit in the context") : part,
  );
  return block.toolResult ? { toolResult: { ...block.toolResult, content } } : block;
}
