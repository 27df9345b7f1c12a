import fc from "fast-check";
import { frame } from "../../lib/testing/wire.js";
import { checkFastPath } from "../../scripts/replay/fast-path.js";
import { endpoint, streamed } from "../support/helpers.js";

const delta = (given, contentBlockIndex = 0) =>
  frame("event", "contentBlockDelta", { contentBlockIndex, delta: given, p: "abc" });
const START = frame("event", "messageStart", { role: "assistant" });
const STOP = frame("event", "messageStop", { stopReason: "end_turn" });
const COMMON = [
  delta({ text: "Grüße 😀\n" }),
  delta({ toolUse: { input: '{"a":' } }, 1),
  delta({ reasoningContent: { text: "Hm." } }),
];
const RARE = [
  delta({ reasoningContent: { redactedContent: Uint8Array.of(1, 2) } }),
  delta({ text: "Both", citation: { title: "T" } }),
  delta({ somethingNew: 1 }),
  frame("event", "somethingNew", {}),
  frame("exception", "ThrottlingException", { message: "Slow down." }),
];

test("text, input and thoughts take the fast path, in any chunking", async () => {
  expect(await checkFastPath(Buffer.concat([START, ...COMMON, RARE[0], ...COMMON, STOP]))).toBe(6);
});

test("any frames in any chunking give what the SDK gives", async () => {
  const frames = fc.array(fc.constantFrom(START, STOP, ...COMMON, ...COMMON, ...RARE), { maxLength: 12 });
  const sizes = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1, maxLength: 5 });
  const cut = fc.constantFrom(undefined, -1, -20);
  const property = fc.asyncProperty(frames, sizes, cut, async (frames, sizes, cut) => {
    await checkFastPath(Buffer.concat(frames).subarray(0, cut), [sizes]);
  });
  await fc.assert(property, { seed: 14, numRuns: 100 });
});

test.each([
  ["its length", 3],
  ["its first checksum", 9],
  ["a header", 20],
  ["its text", 140],
  ["its last checksum", COMMON[0].length - 1],
])("a delta with a changed bit in %s is left to the SDK to refuse", async (_, place) => {
  const damaged = Buffer.from(COMMON[0]);
  damaged[place] ^= 1;
  expect(await checkFastPath(Buffer.concat([START, COMMON[0], damaged, STOP]), [[7], [Infinity]])).toBe(1);
});

test.each([
  ["replaces the stream", (output, wrapped) => (output.stream = wrapped)],
  ["replaces its iterator", (output, wrapped) => (output.stream[Symbol.asyncIterator] = () => wrapped)],
])("a client's middleware that %s sees every delta", async (_, wrap) => {
  const { client, options } = await endpoint([{ content: "quiet words", chunkSize: 2 }]);
  async function* shouting(iterator) {
    for await (const event of iterator) {
      const { delta } = event.contentBlockDelta ?? {};
      if (delta) delta.text = delta.text.toUpperCase();
      yield event;
    }
  }
  client.middlewareStack.add((next) => async (args) => {
    const result = await next(args);
    wrap(result.output, shouting(result.output.stream[Symbol.asyncIterator]()));
    return result;
  });
  expect((await streamed({ ...options, prompt: "Hi." })).text).toBe("QUIET WORDS");
});
