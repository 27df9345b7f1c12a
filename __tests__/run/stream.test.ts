import { once } from "node:events";
import { createServer } from "node:http";
import { createClient, createToolbox, runConversation, streamConversation } from "converse-tools";
import { frame } from "../../lib/testing/wire.js";
import {
  afterTest,
  assistant,
  call,
  callsIn,
  delay,
  endpoint,
  expectSendable,
  image,
  play,
  resultsIn,
  said,
  streamed,
  thought,
  tool,
  user,
} from "../support/helpers.js";

const body = (...events) => ({
  body: Buffer.concat(
    [{ messageStart: { role: "assistant" } }, ...events].map((event) =>
      frame("event", ...Object.entries(event)[0]),
    ),
  ),
});
const start = (toolUseId, contentBlockIndex = 0) => ({
  contentBlockStart: { contentBlockIndex, start: { toolUse: { toolUseId, name: "t" } } },
});
const input = (input, contentBlockIndex = 0) => ({
  contentBlockDelta: { contentBlockIndex, delta: { toolUse: { input } } },
});
const stop = (contentBlockIndex = 0) => ({ contentBlockStop: { contentBlockIndex } });
const END = { messageStop: { stopReason: "tool_use" } };
const inputsOf = ({ run }) => run.mock.calls.map(([given]) => given);

test("the iterator gives deltas, calls, results, steps and the end, as onEvent does", async () => {
  const bedrock = await endpoint([
    { content: [thought("Hm.", "sig"), { text: "Look" }, call("a", "t", { n: 1 })], chunkSize: 4 },
    "Done.",
  ]);
  const [events, observed] = [[], []];
  for await (const event of streamConversation({
    ...bedrock.options,
    prompt: "Hi.",
    toolbox: createToolbox([tool("t")]),
    onEvent: (event) => observed.push(event),
  }))
    events.push(event);
  expect(events).toMatchObject([
    { type: "step_start", step: 1 },
    { type: "reasoning", delta: "Hm." },
    { type: "text", delta: "Look" },
    { type: "tool_input", toolUseId: "a", delta: '{"n"' },
    { type: "tool_input", toolUseId: "a", delta: ":1}" },
    { type: "tool_call", toolUseId: "a", name: "t", input: { n: 1 } },
    { type: "tool_result", toolUseId: "a", name: "t", status: "success", content: [{ text: '"ok"' }] },
    { type: "step", step: 1 },
    { type: "step_start", step: 2 },
    { type: "text", delta: "Done." },
    { type: "step", step: 2 },
    { type: "end", result: { text: "Done." } },
  ]);
  expect(observed).toEqual(events);
  await expectSendable(events[7].messages);
});

test("citations and images are assembled, and the chat goes on after them", async () => {
  const citations = [
    {
      title: "policy",
      sourceContent: [{ text: "20 days" }],
      location: { documentChar: { documentIndex: 0, start: 0, end: 7 } },
    },
  ];
  const content = [
    { text: "You get " },
    { citationsContent: { content: [{ text: "twenty days" }], citations } },
    image(40),
  ];
  const { result } = await play(streamed, [{ content, chunkSize: 3 }]);
  expect(result.text).toBe("You get twenty days");
  expect(result.messages[1]).toEqual(assistant(...content));
  expect((await play(streamed, ["Done."], { messages: result.messages })).refusals).toEqual([]);
});

test("a call with no input delta, or an empty one, has the input {}", async () => {
  const t = tool("t");
  await play(streamed, [body(start("a"), stop(), start("b", 1), input("", 1), stop(1), END), "Done."], {
    toolbox: createToolbox([t]),
  });
  expect(inputsOf(t)).toEqual([{}, {}]);
});

test("blocks that interleave, or share an index, are not mixed up; one that never stops does not run on nothing", async () => {
  const t = tool("t");
  const events = [
    start("a"),
    start("b", 1),
    input('{"n":'),
    input('{"n":2}', 1),
    input("1}"),
    stop(),
    stop(1),
    start("c", 1),
    input('{"n":3}', 1),
    stop(1),
    start("d", 2),
    END,
  ];
  const { messages } = await play(streamed, [body(...events), "Done."], { toolbox: createToolbox([t]) });
  expect(inputsOf(t)).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
  expect(resultsIn(messages)[3].status).toBe("error");
});

test("input nested 10,000 deep is an error result when streamed, and asked for again when not", async () => {
  const deep = '{"a":'.repeat(10_000) + "1" + "}".repeat(10_000);
  const toolbox = createToolbox([tool("t")]);
  const { messages } = await play(streamed, [{ content: [call("a", "t", deep)], chunkSize: 5000 }, "Done."], {
    toolbox,
  });
  expect(callsIn(messages)[0].input).toEqual({});
  expect(said(resultsIn(messages)[0])).toMatch(/100 levels/);

  const whole = `{"stopReason":"tool_use","output":{"message":{"role":"assistant","content":[{"toolUse":{"toolUseId":"a","name":"t","input":${deep}}}]}}}`;
  expect((await play(runConversation, [{ body: whole }, "Done."], { toolbox })).result.text).toBe("Done.");
});

test("an exception after some text gives a retry event, and none of that text is in the answer", async () => {
  const { result, events } = await play(streamed, [
    { content: "Wrong start", midway: { afterEvents: 2, error: "ThrottlingException" } },
    "Right.",
  ]);
  expect(events.map(({ type }) => type)).toEqual(["step_start", "text", "retry", "text", "step", "end"]);
  expect(result).toMatchObject({ text: "Right.", messages: [user("Hi."), assistant("Right.")] });
});

test.each([[call("a", "t", { text: "x".repeat(50) })], [thought("x".repeat(50), "sig")]])(
  "silence beyond idleMs is allowed inside an open block (%#)",
  async (block) => {
    const script = [{ content: [block], midway: { afterEvents: 3, stallMs: 900 } }, "Done."];
    const { result, eventsOf } = await play(streamed, script, {
      toolbox: createToolbox([tool("t")]),
      timeouts: { idleMs: 400 },
    });
    expect(result.messages[1]).toEqual(assistant(block));
    expect(eventsOf("retry")).toEqual([]);
  },
);

test("a reply that is whole but for its usage is not asked for again", async () => {
  const { result, requests } = await play(
    streamed,
    [{ content: "Done.", midway: { afterEvents: 4, stallMs: Infinity } }],
    { timeouts: { idleMs: 400 } },
  );
  expect([result.text, requests.length]).toEqual(["Done.", 1]);
});

test("a stream that does not end is invalid_output past 32 MB", async () => {
  const megabyte = frame("event", "contentBlockDelta", {
    contentBlockIndex: 0,
    delta: { text: "x".repeat(2 ** 20) },
  });
  let closed;
  const server = createServer(async (_, response) => {
    closed = once(response, "close");
    for (let sent = 0; sent < 200 && !response.destroyed; sent++)
      await new Promise((resolve) => response.write(megabyte, resolve));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => server.close());
  const { error, eventsOf } = await play(streamed, [], {
    client: createClient({ endpoint: `http://127.0.0.1:${server.address().port}` }),
  });
  expect(error).toMatchObject({ code: "invalid_output", message: expect.stringContaining("32 MB") });
  expect(eventsOf("text")).toHaveLength(31);
  await closed;
});

test("a slow reader is not a stalled stream, and no tool runs ahead of it", async () => {
  const [bedrock, t] = [await endpoint([[{ text: "x".repeat(32) }, call("a", "t")], "Done."]), tool("t")];
  const types = [];
  for await (const { type } of streamConversation({
    ...bedrock.options,
    prompt: "Hi.",
    toolbox: createToolbox([t]),
    timeouts: { idleMs: 400, requestMs: 400 },
  })) {
    if (types.push(type) > 3) continue;
    await delay(500);
    expect(t.run).not.toHaveBeenCalled();
  }
  expect(types).not.toContain("retry");
  expect(types.at(-1)).toBe("end");
});

test.each([
  ["text", 0],
  ["tool_call", 1],
])("leaving at the first %s event stops the run, and cuts no tool short", async (leaveAt, mayStart) => {
  const bedrock = await endpoint(() => [{ text: "Looking." }, call("a", "t")]);
  const t = tool("t", () => delay(50));
  for await (const { type } of streamConversation({
    ...bedrock.options,
    prompt: "Hi.",
    toolbox: createToolbox([t]),
  })) {
    await delay(20);
    if (type === leaveAt) break;
  }
  expect(t.run.mock.calls.map(([, { signal }]) => signal.aborted)).toEqual(Array(mayStart).fill(false));
  expect(bedrock.requests).toHaveLength(1);
});

test("nothing is sent until the iteration starts, and return() ends a next() that waits", async () => {
  const bedrock = await endpoint([{ stallMs: Infinity }]);
  const events = streamConversation({ ...bedrock.options, prompt: "Hi." });
  await delay(20);
  expect(bedrock.requests).toEqual([]);
  await events.next();
  const waiting = events.next();
  await events.return();
  expect(await waiting).toEqual({ done: true, value: undefined });
});

test("a delta has the id that the history will have", async () => {
  const { events } = await play(streamed, [[call("x", "t")], [call("x", "t")], "Done."], {
    toolbox: createToolbox([tool("t")]),
  });
  expect(events.flatMap(({ toolUseId }) => toolUseId ?? [])).toEqual(["x", "x", "x", "x_2", "x_2", "x_2"]);
});
