import { createToolbox, runConversation } from "converse-tools";
import { call, CLAUDE, endpoint, NOVA, tool } from "../support/helpers.js";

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
