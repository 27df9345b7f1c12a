import { createToolbox, runConversation, streamConversation } from "converse-tools";

const mockSend = jest.fn();
jest.mock("@aws-sdk/client-bedrock-runtime", () => ({
  BedrockRuntimeClient: jest.fn(() => ({ send: mockSend })),
  ConverseCommand: jest.fn((input) => ({ input })),
  ConverseStreamCommand: jest.fn((input) => ({ input })),
}));

const reply = (stopReason, block) => ({
  stopReason,
  output: { message: { role: "assistant", content: [block] } },
});

test("a run works on a mocked SDK whose client has only send", async () => {
  mockSend
    .mockResolvedValueOnce(reply("tool_use", { toolUse: { toolUseId: "a", name: "look", input: {} } }))
    .mockResolvedValueOnce(reply("end_turn", { text: "Done." }));
  const toolbox = createToolbox([{ name: "look", inputSchema: { type: "object" }, run: () => 7 }]);
  expect(await runConversation({ modelId: "any", toolbox, prompt: "Hi." })).toMatchObject({ text: "Done." });
  expect(mockSend.mock.lastCall[0].input.messages[2].content[0].toolResult.content).toEqual([{ text: "7" }]);
});

test("so does a streamed one", async () => {
  const stream = [
    { contentBlockDelta: { contentBlockIndex: 0, delta: { text: "Done." } } },
    { messageStop: { stopReason: "end_turn" } },
  ];
  mockSend.mockResolvedValueOnce({ stream });
  const events = [];
  for await (const event of streamConversation({ modelId: "any", prompt: "Hi." })) events.push(event);
  expect(events.at(-1).result.text).toBe("Done.");
});
