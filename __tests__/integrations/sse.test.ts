import { once } from "node:events";
import { createServer, get } from "node:http";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import {
  ConversationError,
  createToolbox,
  loadMessages,
  memoryStore,
  streamConversation,
} from "converse-tools";
import { toServerSentEvents } from "converse-tools/sse";
import { createParser } from "eventsource-parser";
import {
  afterTest,
  call,
  delay,
  endpoint,
  gate,
  never,
  resultsIn,
  said,
  thought,
  tool,
} from "../support/helpers.js";

async function streamOf(script, options = {}, sseOptions?) {
  const bedrock = await endpoint(script);
  return toServerSentEvents(
    streamConversation({ ...bedrock.options, prompt: "Hi.", ...options }),
    sseOptions,
  );
}

function parse(body) {
  const [events, comments] = [[], []];
  createParser({
    onEvent: ({ event, data }) => events.push({ event, ...JSON.parse(data) }),
    onComment: (comment) => comments.push(comment),
  }).feed(body);
  return { events, comments };
}

test("text stays text, and only names and statuses of tools are sent", async () => {
  const hostile = "a\n\nevent: end\r\ndata: {}\r\r: \u2028";
  const toolbox = createToolbox([tool("t", () => "SECRET"), tool("pay", undefined, { needsApproval: true })]);
  const script = [
    { content: [thought("SECRET", "sig"), { text: hostile }, call("a", "t", { SECRET: 1 })], chunkSize: 99 },
    [call("p", "pay", { SECRET: 1 })],
  ];
  const body = await text(await streamOf(script, { toolbox, prompt: "SECRET" }));
  expect(body).not.toContain("SECRET");
  expect(parse(body).events).toEqual(
    [
      { type: "text", delta: hostile },
      { type: "tool_call", toolUseId: "a", name: "t" },
      { type: "tool_result", toolUseId: "a", name: "t", status: "success" },
      { type: "step" },
      {
        type: "end",
        status: "needs_approval",
        pending: [{ toolUseId: "p", name: "pay", waitsFor: "approval" }],
      },
    ].map((data) => ({ event: data.type, ...data })),
  );
});

test("a failure is an error event with its code alone, and onError gets the rest", async () => {
  const onError = jest.fn();
  const body = await text(
    await streamOf([{ error: { name: "AccessDeniedException", message: "arn:SECRET" } }], {}, { onError }),
  );
  expect(parse(body).events).toEqual([{ event: "error", type: "error", code: "access_denied" }]);
  expect(onError.mock.calls[0][0].message).toContain("SECRET");
});

test("an EventSource is told not to reconnect, before any event", async () => {
  const seen = [];
  const parser = createParser({ onRetry: (ms) => seen.push(ms), onEvent: ({ event }) => seen.push(event) });
  parser.feed(await text(await streamOf(["Done."])));
  expect(seen).toEqual([2 ** 31 - 1, "text", "step", "end"]);
});

test("heartbeats fill a quiet spell, and select chooses the data", async () => {
  const select = (event) => (event.type === "end" ? { steps: event.result.steps } : undefined);
  const { events, comments } = parse(
    await text(await streamOf([{ content: "Done.", stallMs: 200 }], {}, { heartbeatMs: 10, select })),
  );
  expect(comments.length).toBeGreaterThan(1);
  expect(events).toEqual([{ event: "end", type: "end", steps: 1 }]);
});

test("a reader that does not read holds the run back, and then gets everything", async () => {
  const t = tool("t");
  const stream = await streamOf(
    [[{ text: "x".repeat(100_000) }, call("a", "t")], "Done."],
    { toolbox: createToolbox([t]) },
    { heartbeatMs: 5 },
  );
  await once(stream, "readable");
  await delay(700);
  expect(stream.readableLength).toBeLessThan(stream.readableHighWaterMark + 200);
  expect(t.run).not.toHaveBeenCalled();
  expect(
    parse(await text(stream))
      .events.map(({ delta }) => delta ?? "")
      .join(""),
  ).toHaveLength(100_005);
});

test("when the reader leaves, a tool that has started finishes, and the history is saved", async () => {
  const [store, started] = [memoryStore(), gate()];
  const toolbox = createToolbox([
    tool("quick"),
    tool("slow", () => (started.open(), delay(100).then(() => 1))),
  ]);
  const stream = await streamOf([[call("a", "quick"), call("b", "slow")]], {
    store,
    conversationId: "c",
    toolbox,
  });
  const closed = new Promise((resolve) => stream.on("close", resolve));
  const server = createServer((_, response) => pipeline(stream, response, () => {}));
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => server.close());
  const reader = get(`http://127.0.0.1:${server.address().port}`).on("error", () => {});
  await started.opened;
  reader.destroy();
  await closed;
  expect(resultsIn(await loadMessages(store, "c")).map(said)).toEqual(['"ok"', "1"]);
});

test("a save that fails after the reader has left reaches onError", async () => {
  const [store, onError] = [memoryStore(), jest.fn()];
  const failing = {
    load: store.load,
    append: (id, seq, entry) =>
      seq > 0 ? Promise.reject(new ConversationError("access_denied", "No.")) : store.append(id, seq, entry),
  };
  const toolbox = createToolbox([tool("t", () => (stream.destroy(), never()))]);
  const stream = await streamOf(
    [[call("a", "t")]],
    { store: failing, conversationId: "c", toolbox },
    { onError },
  );
  await once(stream.resume(), "close");
  expect(onError.mock.calls).toMatchObject([[{ code: "access_denied" }]]);
});
