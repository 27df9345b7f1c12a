import { runConversation } from "converse-tools";
import { textOf } from "../bedrock/refusals/chat.js";
import { assistant, endpoint, user } from "../support/helpers.js";
import { stored } from "../view/chat.js";

/** Twenty questions with answers of 400 tokens, after a first one of this many. */
async function chat(firstTokens, { messages = [], ...options } = {}) {
  let summaries = 0;
  const script = (request) =>
    textOf(request).includes("[Write a summary") ? `Summary ${++summaries}.` : `Answer. ${"a".repeat(1200)}`;
  const bedrock = await endpoint(script, { cache: true, bytesPerToken: 3 });
  for (let n = 0; n < 20; n++) {
    const prompt = `Question ${n}. ${n === 0 ? "q".repeat(3 * firstTokens) : ""}`;
    const history = options.store ? {} : { messages };
    const result = await runConversation({
      ...bedrock.options,
      ...history,
      prompt,
      compact: { atTokens: 8000 },
      ...options,
    });
    messages = result.compacted ?? result.messages;
  }
  return { summaries, messages, requests: bedrock.requests, last: textOf(bedrock.requests.at(-1)) };
}

test.each([3000, 5000, 7500])(
  "a first question of %d tokens costs neither the short ones nor a summary at each turn",
  async (tokens) => {
    const { summaries, last } = await chat(tokens, stored());
    expect(last.match(/Question \d+/g)).toHaveLength(20);
    expect(last.match(/Summary \d+/g)).toHaveLength(1);
    expect(summaries).toBeLessThanOrEqual(4);
  },
);

test("a system prompt that is over the threshold does not cost a summary at each turn", async () => {
  expect((await chat(0, { ...stored(), system: "s".repeat(27_000) })).summaries).toBeLessThanOrEqual(4);
});

test("a short form holds one removal of a tool, however often it is compacted", async () => {
  const removal = { role: "system", content: [{ toolRemoval: { tool: { name: "pay" } } }] };
  const { messages, summaries } = await chat(5000, {
    messages: [user("Hi."), removal, assistant("Hello.")],
    compact: { atTokens: 4000 },
  });
  expect(summaries).toBeGreaterThan(1);
  expect(JSON.stringify(messages).match(/toolRemoval/g)).toHaveLength(1);
  expect(messages).toContainEqual(removal);
});

test("a chat with no tools and no store caches its messages just after a compaction too", async () => {
  const { requests } = await chat(3000, { compact: { atTokens: 8000, keepTokens: 0 } });
  const compacted = requests.filter((request) => textOf(request).includes("<summary>"));
  expect(compacted[0].messages).toHaveLength(1);
  expect(compacted[0].usage.cacheWriteInputTokens).toBeGreaterThan(0);
});
