// Seeded, and judged by the local endpoint's rules.
import { ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { createToolbox, repairMessages, runConversation, trimHistory } from "converse-tools";
import fc from "fast-check";
import {
  call,
  CLAUDE,
  document,
  endpoint,
  image,
  LLAMA,
  NOVA,
  streamed,
  thought,
  tool,
  user,
} from "./support/helpers.js";

const seed = Number(process.env.SEED ?? 20261231);
const { constant, constantFrom, oneof, record, array, tuple } = fc;
const { toolConfig } = createToolbox([tool("t")]);

const word = fc.nat(9999).map((n) => `word${n}!`);
const text = oneof(word, word, constantFrom("", " \n")).map((text) => ({ text }));
const id = constantFrom("a", "b", "a_2", "", "bad id", "x".repeat(70), undefined);
const media = oneof(constantFrom(image(), image(0)), constantFrom("d", "d (2)", "é.pdf", "").map(document));
const resultContent = array(
  oneof(
    text,
    media,
    oneof(
      word.map((w) => [w]),
      word.map((w) => ({ w })),
      word,
      constant(null),
    ).map((json) => ({ json })),
  ),
  { maxLength: 2 },
);
const anyBlock = oneof(
  text,
  media,
  constant({ cachePoint: { type: "default" } }),
  word.map((w) => thought(w, "sig")),
  record({
    toolUseId: id,
    name: constantFrom("t", "a.b", ""),
    input: constantFrom({}, null, "{", [1]),
    type: constantFrom(undefined, "tool_use", "server_tool_use"),
  }).map((toolUse) => ({ toolUse })),
  record({ toolUseId: id, name: constant("t"), input: word.map((w) => ({ w })) }).map((toolUse) => ({
    toolUse,
  })),
  {
    weight: 2,
    arbitrary: record({
      toolUseId: id,
      content: resultContent,
      status: constantFrom("success", "error", undefined),
    }).map((toolResult) => ({ toolResult })),
  },
);
const damagedHistory = array(
  record({
    role: constantFrom("user", "assistant", "user", "assistant", "system"),
    content: oneof({ weight: 8, arbitrary: array(anyBlock, { maxLength: 4 }) }, word),
  }),
  { maxLength: 8 },
);

test("any damaged history is repaired into an accepted one, purely, idempotently and with no text lost", async () => {
  const { client } = await endpoint(() => "Accepted.");
  const property = fc.asyncProperty(damagedHistory, async (damaged) => {
    const before = JSON.stringify(damaged);
    const repaired = repairMessages([...damaged, user("Go on.")]);
    expect(JSON.stringify(damaged)).toBe(before);
    expect(repairMessages(repaired)).toEqual(repaired);
    expect(repairMessages(repairMessages(damaged))).toEqual(repairMessages(damaged));
    for (const word of before.match(/word\d+!/g) ?? []) expect(JSON.stringify(repaired)).toContain(word);
    // Limits on a whole request are met when it is sent, and never by dropping from the history.
    const count = (kind) => JSON.stringify(repaired).split(`"${kind}":`).length - 1;
    if (count("document") <= 5 && count("cachePoint") <= 4)
      await client.send(new ConverseCommand({ modelId: "any-model", messages: repaired, toolConfig }));
  });
  await fc.assert(property, { seed, numRuns: 250 });
});

test("the loop takes any damaged history to any family, trimmed or not, with no refusal", async () => {
  const bedrock = await endpoint(() => "Accepted.");
  const setting = record({
    modelId: constantFrom(CLAUDE, NOVA, LLAMA, "us.writer.palmyra-x5-v1:0", "qwen.qwen3-32b-v1:0"),
    toolbox: constantFrom(undefined, createToolbox([tool("t")])),
    cache: fc.boolean(),
    middleware: constantFrom([], [trimHistory({ maxTokens: 300 })]),
  });
  const property = fc.asyncProperty(damagedHistory, setting, async (messages, options) => {
    bedrock.requests.length = 0;
    await runConversation({ ...bedrock.options, ...options, messages, prompt: "Go on." });
    expect(bedrock.refusals()).toEqual([]);
  });
  await fc.assert(property, { seed, numRuns: 200 });
});

test("a reply streamed in any chunking gives the same result as the whole reply", async () => {
  const prose = fc.string({ unit: "grapheme", minLength: 1, maxLength: 20 });
  const block = oneof(
    prose.map((text) => ({ text })),
    tuple(oneof(prose, constant("")), fc.base64String({ minLength: 4 })).map(([text, signature]) =>
      thought(text, signature),
    ),
    fc.uint8Array({ minLength: 1 }).map((redactedContent) => ({ reasoningContent: { redactedContent } })),
    prose.map((text) => ({ citationsContent: { content: [{ text }], citations: [{ title: "d" }] } })),
    constant(image(30)),
    tuple(constantFrom("a", "b"), fc.dictionary(prose, fc.jsonValue({ maxDepth: 2 }))).map(([id, input]) =>
      call(id, "t", input),
    ),
  );
  let reply;
  const bedrock = await endpoint(() => reply);
  const options = {
    ...bedrock.options,
    prompt: "Hi.",
    maxSteps: 1,
    toolbox: createToolbox([tool("t", (input) => input)]),
  };
  const replies = record({
    content: array(block, { maxLength: 5 }),
    chunkSize: array(fc.integer({ min: 1, max: 30 }), { minLength: 1 }),
    stopReason: constantFrom(undefined, "max_tokens"),
  });
  const property = fc.asyncProperty(replies, async (given) => {
    reply = given;
    expect(await streamed(options)).toEqual(await runConversation(options));
  });
  await fc.assert(property, { seed, numRuns: 100 });
});
