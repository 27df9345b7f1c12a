import type { ContentBlock, ConverseRequest, Message } from "@aws-sdk/client-bedrock-runtime";
import type { Middleware } from "../conversation/options.js";
import { blocksOf, mediaKind, mediaNote } from "../messages/blocks.js";
import { ConversationError } from "../messages/conversation-error.js";
import { toJsonText } from "../messages/json-text.js";
import { BYTES_PER_TOKEN, tokensOfJson, tokensOfMessage } from "../messages/token-estimate.js";
import { cleared, memoised, planTrim } from "../messages/trim-plan.js";
import { cutText } from "../support/cut-text.js";

interface Limit {
  maxTokens: number;
  /** Replies before this index were made under another limit. */
  since: number;
}

/**
 * Middleware that keeps each request inside `maxTokens`, by estimate, and recovers once from a context overflow.
 * It clears old results first, then drops whole exchanges. The returned and stored history stays whole.
 */
export function trimHistory({ maxTokens }: { maxTokens: number }): Middleware {
  if (!(maxTokens >= 1)) throw new RangeError("trimHistory needs maxTokens from 1 up.");
  // By a history's first message, so that one conversation's overflow does not shrink the others.
  const lowered = new WeakMap<object, Limit>();
  return {
    async model(request, next) {
      const { messages = [] } = request;
      const conversation = messages[0] ?? request;
      const first = trim(request, lowered.get(conversation) ?? { maxTokens, since: -1 });
      try {
        return await next(first.request);
      } catch (error) {
        if (!(error instanceof ConversationError && error.code === "context_overflow")) throw error;
        const limit = { maxTokens: first.tokens / 2, since: messages.length - 1 };
        const second = trim(request, limit);
        if (second.tokens >= first.tokens) throw error;
        lowered.set(conversation, limit);
        return next(second.request);
      }
    },
  };
}

function trim(
  request: ConverseRequest,
  { maxTokens, since }: Limit,
): { request: ConverseRequest; tokens: number } {
  const { messages = [], system, toolConfig } = request;
  const fixedTokens = tokensOfJson([system, toolConfig?.tools]);
  const budget = maxTokens - fixedTokens;
  const { start, prompt, clearedBefore, cutAt, tokens } = planTrim(messages, budget);
  const staleBefore = Math.max(cutAt, since) - (needsLastReasoning(request) ? 1 : 0);

  const kept = messages.slice(start).map((message, offset) => {
    if (message.role === "assistant")
      return start + offset < staleBefore ? withoutReasoning(message) : message;
    return start + offset < clearedBefore ? cleared(message) : message;
  });
  const last = kept.at(-1);
  let saved = 0;
  if (last && tokens > budget) {
    const shortened = withShorterResults(last, budget - (tokens - tokensOfMessage(last)));
    saved = tokensOfMessage(last) - tokensOfMessage(shortened);
    kept[kept.length - 1] = shortened;
  }
  return {
    request: { ...request, messages: prompt ? [prompt, ...kept] : kept },
    tokens: fixedTokens + tokens - saved,
  };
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
function withShorterResults(message: Message, tokens: number): Message {
  const share = Math.max(tokens, 0) / tokensOfMessage(message);
  const content = blocksOf(message).map((block): ContentBlock => {
    if (!block.toolResult) return block;
    const parts = block.toolResult.content?.map((part) => {
      if (mediaKind(part)) return mediaNote(part, "it does not fit in the context");
      const text = part.text ?? (part.json === undefined ? "" : toJsonText(part.json));
      // A tenth is spare, for the blocks' own overhead; a short result is not worth a notice.
      const maxChars = Math.max(Math.floor(text.length * share * 0.9), 50 * BYTES_PER_TOKEN);
      return text.length > maxChars ? { text: cutText(text, maxChars) } : part;
    });
    return { toolResult: { ...block.toolResult, content: parts } };
  });
  return { ...message, content };
}
