import { createToolbox, runConversation } from "converse-tools";
import fc from "fast-check";
import { checkFastReply } from "../../scripts/replay/fast-path.js";
import { call, endpoint, thought, tool } from "../support/helpers.js";

const USAGE = { inputTokens: 1, outputTokens: 2, totalTokens: 3 };
const WIRE_USAGE = { ...USAGE, cacheReadInputTokens: 0, cacheReadInputTokenCount: 0, serverToolUsage: {} };
const COMMON = [thought("Hm.", "signature"), { text: "Grüße 😀" }, call("a", "look", { list: [1.5, null] })];
const RARE = [
  { reasoningContent: { redactedContent: "AQI=" } },
  { text: null },
  { text: "A", somethingNew: 1 },
  { constructor: {} },
  null,
];

function bodyOf(content, rest = {}) {
  const output = { message: { role: "assistant", content } };
  return JSON.stringify({
    output,
    stopReason: "end_turn",
    usage: WIRE_USAGE,
    metrics: { latencyMs: 1 },
    ...rest,
  });
}

test("text, calls and thoughts take the fast path, with the usage that Bedrock sends", async () => {
  expect(await checkFastReply(Buffer.from(bodyOf(COMMON)))).toBe(true);
});

test("any reply is read as the SDK reads it, or is left to the SDK", async () => {
  const anyCall = fc.jsonValue().map((input) => call("a", "look", input));
  const content = fc.array(fc.oneof(fc.constantFrom(...COMMON, ...COMMON, ...RARE), anyCall), {
    maxLength: 3,
  });
  const rest = fc.constantFrom(
    {},
    {},
    { usage: USAGE },
    { usage: undefined },
    { usage: { ...USAGE, serverToolUsage: { searches: 1 } } },
    { trace: {} },
    { metrics: null },
  );
  const taken = new Set();
  const property = fc.asyncProperty(content, rest, async (content, rest) => {
    taken.add(await checkFastReply(Buffer.from(bodyOf(content, rest))));
  });
  await fc.assert(property, { seed: 14, numRuns: 200 });
  expect(taken).toEqual(new Set([true, false]));
});

const DEEP = `${'{"a":'.repeat(200)}1${"}".repeat(200)}`;

test.each([
  ["a common reply", { body: bodyOf(COMMON) }],
  ["a rare block", { body: bodyOf([RARE[0], ...COMMON]) }],
  [
    "long numbers",
    {
      body: bodyOf([call("a", "look", { id: "?" })]).replace(
        '"?"',
        "[12345678901234567891,0.10000000000000000555]",
      ),
    },
  ],
  ["deep input", { body: bodyOf([call("a", "look", "?")]).replace('"?"', DEEP) }],
  [
    "a key named __proto__",
    { body: bodyOf([call("a", "look", JSON.parse('{"__proto__":{"admin":true}}'))]) },
  ],
  ["a byte order mark", { body: `\ufeff${bodyOf(COMMON)}` }],
  ["a body that is no JSON", { body: "<html>" }],
  ["an empty object", { body: "{}" }],
  ["a body that ends early", { content: "Hello.", midway: { afterEvents: 1, cut: "end" } }],
  ["a body that is reset", { content: "Hello.", midway: { afterEvents: 1, cut: "reset" } }],
  ["an error", { error: "ThrottlingException" }],
])("after a common reply, a run makes of %s what it does with the SDK alone", async (_, reply) => {
  async function outcomeWith(prepare) {
    const bedrock = await endpoint([{ body: bodyOf([call("first", "look")]) }, reply]);
    prepare(bedrock.client);
    const toolbox = createToolbox([tool("look")]);
    const options = { ...bedrock.options, toolbox, prompt: "Hi.", maxSteps: 2, retry: { maxAttempts: 1 } };
    return runConversation(options).then(
      ({ status, messages, usage, response }) => ({
        status,
        messages,
        usage,
        replyUsage: response.usage,
        hasRequestId: Boolean(response.$metadata.requestId),
      }),
      ({ code, messages, requestId, cause }) => ({
        code,
        messages,
        status: cause.$metadata?.httpStatusCode,
        hasRequestId: Boolean(requestId),
      }),
    );
  }
  const bySdk = await outcomeWith((client) => client.middlewareStack.add((next) => next));
  expect(bySdk.messages.length).toBeGreaterThanOrEqual(3);
  expect(await outcomeWith(() => {})).toEqual(bySdk);
});
