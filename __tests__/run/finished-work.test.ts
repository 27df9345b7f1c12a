import { createToolbox, runConversation, streamConversation } from "converse-tools";
import { held, storedChat, textsIn, throttled } from "../journal/chat.js";
import { call, delay, endpoint, resultsIn, said, tool, until } from "../support/helpers.js";

test("a stream that was left has the result of a tool that had started", async () => {
  const { options } = await endpoint([[call("a", "slow")]]);
  const toolbox = createToolbox([
    tool("slow", (_, { progress }) => progress("started") ?? delay(20).then(() => "paid")),
  ]);
  const stream = streamConversation({ ...options, toolbox, prompt: "Pay." });
  for await (const event of stream) if (event.type === "tool_progress") break;
  expect(resultsIn(stream.messages).map(said)).toEqual(['"paid"']);
});

test("a result is in the store while the call beside it still runs", async () => {
  const chat = storedChat();
  const slow = held("seen");
  chat.look.run.mockImplementation(slow.wait);
  const running = chat.run(
    [[call("a", "refund"), call("b", "look")], "Done."],
    { prompt: "Go." },
    runConversation,
  );
  await until(async () => resultsIn((await chat.load()).messages).length > 0);
  expect(resultsIn((await chat.load()).messages).map(said)).toEqual(['"refunded"']);
  slow.release();
  await running;
});

test("a prompt that is too long leaves a shorter one that was never answered", async () => {
  const chat = storedChat();
  await chat.run(throttled, { prompt: "Hi." });
  const tooLong = () => ({ error: { name: "ValidationException", message: "Input is too long" } });
  await chat.run(tooLong, { prompt: "Far too long. ".repeat(100) });
  expect(textsIn((await chat.load()).messages)).toEqual(["Hi."]);
});

test("a prompt or a decision that comes too late to count gives a warning, and a plain repeat does not", async () => {
  const chat = storedChat();
  const warningsOf = async (options) => (await chat.run([], options)).result.warnings.map(({ code }) => code);
  await chat.run([[call("p", "pay")]], { prompt: "Pay." });
  await chat.run(["Welcome."], { prompt: "Thanks.", promptId: "q" });
  expect(await warningsOf({ decisions: { p: { approved: true } } })).toEqual(["too_late"]);
  expect(await warningsOf({ prompt: "Other words.", promptId: "q" })).toEqual(["too_late"]);
  expect(
    await warningsOf({ prompt: "Thanks.", promptId: "q", decisions: { p: { approved: false } } }),
  ).toEqual([]);
});
