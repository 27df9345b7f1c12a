import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf, mediaKind } from "../../support/converse/blocks.js";
import { holdsQuestion } from "../../history/plain.js";
import { cleared, SHORT_RESULT_CHARS, textOfResult } from "../../support/converse/result-text.js";
import { tokensOfMessage } from "../../support/converse/token-estimate.js";

/** A cut goes down to this share of the budget, so that many steps pass before the next one resets the cache. */
const CUT_TO = 0.5;

/** Which part of a history a request holds. */
interface TrimPlan {
  /** Messages before this index are dropped. */
  start: number;
  /** Of those, the prompt that the kept turns answer is kept. */
  prompt: Message | undefined;
  /** Results before this index are cleared. */
  clearedBefore: number;
  /** The last message at the time of the latest cut, or -1. Earlier replies were made from another request. */
  cutAt: number;
  tokens: number;
}

/**
 * Replays the history's growth, and cuts whenever it passes the budget. The plan depends on the history alone,
 * so it stays the same from step to step, and from one process to the next, until the next cut.
 */
export function planTrim(messages: Message[], budget: number): TrimPlan {
  const plan: TrimPlan = { start: 0, prompt: undefined, clearedBefore: 0, cutAt: -1, tokens: 0 };
  const at = (index: number) => messages[index] as Message;
  const tokensAt = (index: number) =>
    tokensOfMessage(index < plan.clearedBefore ? withResultsCleared(at(index)) : at(index));
  // The newest reply so far, the prompt that it answers, and the newest prompt.
  let lastReply = -1;
  let lastPrompt = -1;
  let newestPrompt = -1;
  const promptTokens = () => (plan.prompt ? tokensOfMessage(plan.prompt) : 0);

  /** Drops up to the next reply, so that a call and its results go together. */
  function dropTurn(): boolean {
    let reachedPrompt = false;
    do {
      const prompt = promptIn(at(plan.start));
      plan.tokens -= tokensAt(plan.start++);
      if (!prompt) continue;
      plan.tokens += tokensOfMessage(prompt) - promptTokens();
      plan.prompt = prompt;
      reachedPrompt = true;
    } while (plan.start <= plan.cutAt && at(plan.start).role !== "assistant");
    return reachedPrompt;
  }

  function cut(last: number): void {
    const before = { ...plan };
    plan.cutAt = last;
    for (; plan.clearedBefore < last && plan.tokens > budget * CUT_TO; plan.clearedBefore++) {
      const index = plan.clearedBefore;
      if (index >= plan.start)
        plan.tokens -= tokensAt(index) - tokensOfMessage(withResultsCleared(at(index)));
    }
    // An exchange goes whole. The one in progress loses single turns, but not to make room for its newest results:
    // those can be shortened, and a turn that is dropped may be the only record of a payment.
    const newestResults = newestPrompt === last ? 0 : tokensAt(last);
    const isTooLong = () => plan.tokens - (plan.start > lastPrompt ? newestResults : 0) > budget * CUT_TO;
    let isMidExchange = false;
    while (plan.start < lastReply && (isTooLong() || isMidExchange)) {
      isMidExchange = !dropTurn() && plan.start <= lastPrompt;
    }
    const standsAlone = newestPrompt === last && !blocksOf(at(last)).some(isResult);
    if (plan.tokens > budget && standsAlone && lastReply >= 0) dropTurn();
    if (plan.tokens === before.tokens) Object.assign(plan, before);
  }

  messages.forEach((message, index) => {
    plan.tokens += tokensOfMessage(message);
    if (message.role === "assistant") {
      lastReply = index;
      lastPrompt = newestPrompt;
    } else if (promptIn(message)) newestPrompt = index;
    if (message.role === "user" && plan.tokens > budget) cut(index);
  });
  return plan;
}

const isResult = (block: ContentBlock) => block.toolResult !== undefined;

function promptIn(message: Message): Message | undefined {
  return holdsQuestion(message) ? withoutResults(message) : undefined;
}

/** The same copy each time, so that what is worked out for a message is worked out once. */
export function memoised(change: (message: Message) => Message): (message: Message) => Message {
  const copies = new WeakMap<Message, Message>();
  return (message) => {
    const copy = copies.get(message) ?? change(message);
    copies.set(message, copy);
    return copy;
  };
}

const withoutResults = /* @__PURE__ */ memoised((message) => ({
  ...message,
  content: blocksOf(message).filter((block) => !isResult(block)),
}));

export const withResultsCleared = /* @__PURE__ */ memoised((message) => {
  const isLong = ({ toolResult }: ContentBlock) =>
    toolResult &&
    (toolResult.content?.some(mediaKind) || textOfResult(toolResult).length > SHORT_RESULT_CHARS);
  if (message.role !== "user" || !blocksOf(message).some(isLong)) return message;
  const content = blocksOf(message).map((block) =>
    block.toolResult && isLong(block) ? { toolResult: cleared(block.toolResult) } : block,
  );
  return { ...message, content };
});
