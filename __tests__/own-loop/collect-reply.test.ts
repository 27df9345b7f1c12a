import { ConverseCommand, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import { collectReply, createToolbox, runTools } from "converse-tools";
import { assistant, call, CLAUDE, endpoint, said, thought, tool, user } from "../support/helpers.js";

const { toolConfig } = createToolbox([tool("work")]);
const request = { modelId: CLAUDE, messages: [user("Hi.")], toolConfig };

async function streamOf(reply) {
  const { client } = await endpoint([reply]);
  return client.send(new ConverseStreamCommand(request));
}

test.each([
  ["the command's output", (output) => output],
  ["its stream", (output) => output.stream],
])("%s gives the reply that Converse gives, and the deltas on the way", async (_, pick) => {
  const content = [
    thought("Hm.", "sig"),
    { text: "Looking." },
    call("a", "work", { id: 1 }),
    call("b", "work"),
  ];
  const deltas = [];
  const response = await collectReply(pick(await streamOf(content)), {
    onDelta: (delta) => deltas.push(delta),
  });
  expect(response).toMatchObject({ stopReason: "tool_use", usage: { totalTokens: expect.any(Number) } });
  expect(response.output.message).toEqual(assistant(...content));
  expect(deltas).toEqual([
    { type: "reasoning", delta: "Hm.", index: 0 },
    { type: "text", delta: "Looking.", index: 1 },
    { type: "tool_input", toolUseId: "a", name: "work", delta: '{"id":1}' },
    { type: "tool_input", toolUseId: "b", name: "work", delta: "{}" },
  ]);
});

test.each([[{ cut: "end" }], [{ cut: "reset" }], [{ error: "ModelStreamErrorException" }]])(
  "a stream that breaks by %j rejects",
  async (fault) => {
    const output = await streamOf({
      content: [call("a", "work", { id: 1 })],
      midway: { afterEvents: 2, ...fault },
    });
    await expect(collectReply(output)).rejects.toThrow();
  },
);

test("a stream that breaks after the reply has ended gives that reply", async () => {
  const output = await streamOf({
    content: "Hello.",
    midway: { afterEvents: 4, error: "InternalServerException" },
  });
  expect((await collectReply(output)).output.message).toEqual(assistant("Hello."));
});

test.each([
  ['{"id": ', "tool_use", "malformed_tool_use"],
  ["[1]", "end_turn", "malformed_tool_use"],
  ['{"id": ', "max_tokens", "max_tokens"],
])(
  "the input %s under %s becomes {} under %s, runs nothing, and can be sent back",
  async (input, given, stopReason) => {
    const content = [call("a", "work", { id: 1 }), call("b", "work", input)];
    const response = await collectReply(await streamOf({ content, stopReason: given }));
    expect(response.stopReason).toBe(stopReason);
    const runTool = jest.fn();
    const results = await runTools(response, runTool);
    expect(runTool).not.toHaveBeenCalled();

    const { client } = await endpoint(["Accepted."]);
    const messages = [user("Hi."), response.output.message, user(...results)];
    expect((await client.send(new ConverseCommand({ ...request, messages }))).stopReason).toBe("end_turn");
  },
);

test("an onDelta that rejects ends the reading", async () => {
  const onDelta = () => Promise.reject(new Error("The socket is closed."));
  await expect(collectReply(await streamOf("Hello."), { onDelta })).rejects.toThrow("socket");
});

test("a command that was not awaited is refused", async () => {
  await expect(collectReply(Promise.resolve({}))).rejects.toThrow(/awaited/);
});

describe("runTools", () => {
  const blocks = [call("a", "work")];

  test.each([undefined, "", null])(
    "runs no call under the stop reason %j of a reply that never ended",
    async (stopReason) => {
      const work = tool("work");
      for (const reply of [blocks, assistant(...blocks)]) {
        const results = [
          ...(await runTools(reply, work.run, { stopReason })),
          ...(await createToolbox([work]).runTools(reply, { stopReason })),
        ];
        for (const { toolResult } of results) expect(said(toolResult)).toMatch(/did not run/);
      }
      expect(work.run).not.toHaveBeenCalled();
    },
  );

  test("runs the calls of a message", async () => {
    const [{ toolResult }] = await runTools(assistant(...blocks), () => 7);
    expect(toolResult).toEqual({ toolUseId: "a", content: [{ text: "7" }], status: "success" });
  });

  test("names collectReply for a stream, its holder or its events", async () => {
    const output = await streamOf(blocks);
    const events = [];
    for await (const event of output.stream) events.push(event);
    for (const reply of [output, output.stream, events, events[1]])
      await expect(runTools(reply, jest.fn())).rejects.toThrow(/collectReply/);
  });

  test("refuses a whole history, and does not take it for a reply with no calls", async () => {
    await expect(runTools([user("Hi."), assistant(...blocks)], jest.fn())).rejects.toThrow(/a message/);
  });
});
