import { createToolbox, followConversation, memoryStore, runConversation, toolContent } from "converse-tools";
import { call, CLAUDE, document, endpoint, NOVA, tool } from "../support/helpers.js";

const toolbox = createToolbox([tool("look")]);
const spending = (content, inputTokens) => ({ content, usage: { inputTokens, outputTokens: 0 } });

test("a run that fails says what each model had used", async () => {
  const throttled = { error: "ThrottlingException" };
  const { options } = await endpoint([
    spending([call("a", "look")], 100),
    throttled,
    throttled,
    spending([call("b", "look")], 20),
    { error: "AccessDeniedException" },
  ]);
  const run = runConversation({ ...options, toolbox, prompt: "Go.", fallbackModels: [{ modelId: NOVA }] });
  await expect(run).rejects.toMatchObject({
    usage: { totalTokens: 120 },
    usageByModel: { [CLAUDE]: { totalTokens: 100 }, [NOVA]: { totalTokens: 20 } },
  });
});

test("the messages of stopWhen are those of its step, however late they are read", async () => {
  const { options } = await endpoint([[call("a", "look")], [call("b", "look")], "Done."]);
  const steps = [];
  await runConversation({ ...options, toolbox, prompt: "Go.", stopWhen: (step) => steps.push(step) < 0 });
  expect(steps.map(({ messages }) => messages.length)).toEqual([3, 5]);
});

describe("an answer that is given again", () => {
  async function answerWithoutFile() {
    const refusal = { name: "ValidationException", message: "The PDF specified was not valid." };
    const bedrock = await endpoint([[call("a", "fetch")], { error: refusal }, "It is for 12 euros."]);
    const fetching = createToolbox([tool("fetch", () => toolContent([document("invoice")]))]);
    const stored = { store: memoryStore(), conversationId: "chat", prompt: "How much?", promptId: "m1" };
    const options = { ...bedrock.options, ...stored, toolbox: fetching };
    return { options, first: await runConversation(options) };
  }

  test("has the warnings that it first had", async () => {
    const { options, first } = await answerWithoutFile();
    expect(first.warnings).toMatchObject([{ code: "file_left_out" }]);
    expect(await runConversation(options)).toMatchObject({ steps: 0, warnings: first.warnings });
  });

  test("fails on one of them that failOn lists", async () => {
    const { options } = await answerWithoutFile();
    const again = runConversation({ ...options, failOn: ["file_left_out"] });
    await expect(again).rejects.toMatchObject({ code: "incomplete_input" });
  });
});

test("whoever reads a follower cannot change what its next run sends", async () => {
  const bedrock = await endpoint([[call("a", "look")], "One.", "Two."]);
  const chat = { ...bedrock.options, toolbox, store: memoryStore(), conversationId: "chat" };
  await runConversation({ ...chat, prompt: "First." });
  const follower = followConversation(chat.store, "chat");
  const { question, replies } = await follower.exchange();
  expect(() => (question[0].text = "Changed.")).toThrow(/read only/);
  expect(() => replies[0].calls.pop()).toThrow(/Cannot delete/);

  await runConversation({ ...chat, follower, prompt: "Second." });
  expect(bedrock.requests.at(-1).messages[0].content).toEqual([{ text: "First." }]);
});
