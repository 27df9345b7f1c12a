import { ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { createToolbox, memoryStore } from "converse-tools";
import {
  assistant,
  BOTH_FORMS,
  call,
  callsIn,
  CLAUDE,
  endpoint,
  NOVA,
  opaqueArn,
  play,
  streamed,
  thought,
  tool,
  user,
} from "../../support/helpers.js";
import { partsOf } from "./chat.js";

const found = (action) => ({
  sensitiveInformationPolicy: { piiEntities: [{ type: "EMAIL", match: "ann@example.com", action }] },
});
const inInput = (action) => ({ guardrail: { inputAssessment: { g: found(action) } } });
const inOutput = (...actions) => ({ guardrail: { outputAssessments: { g: actions.map(found) } } });
const intervened = (content, rest) => ({ content, stopReason: "guardrail_intervened", ...rest });
const masked = (content, rest = {}) => intervened(content, { trace: inOutput("ANONYMIZED"), ...rest });

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("an answer that was only masked is done, and the exchange is kept", async () => {
    const { result } = await play(run, [masked("Write to {EMAIL}.")]);
    expect(result).toMatchObject({ status: "done", text: "Write to {EMAIL}." });
    expect(result.messages).toEqual([user("Hi."), assistant("Write to {EMAIL}.")]);
  });

  test("the calls of a masked reply run", async () => {
    const look = tool("look");
    await play(run, [masked([call("a", "look")]), "Done."], { toolbox: createToolbox([look]) });
    expect(look.run).toHaveBeenCalledTimes(1);
  });

  test("a masked reply that reached maxTokens counts as cut", async () => {
    const script = [masked("Write to", { usage: { outputTokens: 50 } })];
    const { result } = await play(run, script, { inferenceConfig: { maxTokens: 50 } });
    expect(result).toMatchObject({ status: "max_tokens", partialText: "Write to" });
  });

  test("a stored masked answer is given again as done, and the store holds no trace", async () => {
    const stored = { store: memoryStore(), conversationId: "chat", promptId: "one" };
    await play(run, [masked("Write to {EMAIL}.")], stored);
    expect((await play(run, [], stored)).result).toMatchObject({ status: "done", text: "Write to {EMAIL}." });
    expect(JSON.stringify(await stored.store.load("chat"))).not.toContain("ann@example.com");
  });

  test.each([
    ["the trace says so", { trace: inOutput("BLOCKED") }],
    ["something else was masked", { trace: inOutput("ANONYMIZED", "BLOCKED") }],
    ["there is no trace, but there are output tokens", { usage: { outputTokens: 9 } }],
  ])("the question stays if only the output is blocked and %s", async (_, rest) => {
    const { result } = await play(run, [intervened("Sorry.", rest)]);
    expect(result).toMatchObject({ status: "blocked", messages: [user("Hi."), assistant("Sorry.")] });
  });

  test.each([
    ["the trace says so", { trace: inInput("BLOCKED") }],
    ["there is no trace and no output token", { usage: { outputTokens: 0 } }],
  ])("the question is withdrawn if the input is blocked and %s", async (_, rest) => {
    const { result } = await play(run, [intervened("Sorry.", rest)]);
    expect(result).toMatchObject({ status: "blocked", text: "Sorry.", messages: [] });
  });

  test.each([
    ["Nova", NOVA],
    ["Nova behind an ARN", opaqueArn()],
  ])("get-weather runs on %s, and keeps its name in the history and events", async (_, modelId) => {
    const weather = tool("get-weather");
    function nova({ toolConfig, messages }) {
      const message = "Model produced invalid sequence as part of ToolUse.";
      const { name } = toolConfig.tools[0].toolSpec;
      const names = [name, ...callsIn(messages).map((made) => made.name)];
      if (names.join().includes("-")) return { error: { name: "ModelErrorException", message } };
      return messages.length === 1 ? [call("a", name)] : "Sunny.";
    }
    const { result, events } = await play(run, nova, { modelId, toolbox: createToolbox([weather]) });
    expect(weather.run).toHaveBeenCalledTimes(1);
    expect(result.messages[1]).toEqual(assistant(call("a", "get-weather")));
    expect(new Set(events.flatMap(({ name }) => name ?? []))).toEqual(new Set(["get-weather"]));
  });

  test.each([
    ["is not sent to a model that no row knows", "acme.oracle-1", 0],
    ["is still sent to an ARN with no modelFamily", opaqueArn(), 1],
  ])("Claude's reasoning %s", async (_, modelId, count) => {
    const messages = [user("One?"), assistant(thought("Hm.", "signed"), "One.")];
    const { requests } = await play(run, ["Two."], { modelId, messages });
    expect(partsOf(requests[0]).filter((block) => block.reasoningContent)).toHaveLength(count);
  });
});

test("runTools runs the calls of a response that was only masked", async () => {
  const look = tool("look");
  const toolbox = createToolbox([look]);
  const { client } = await endpoint([masked([call("a", "look")])]);
  const request = { modelId: CLAUDE, messages: [user("Hi.")], toolConfig: toolbox.toolConfig };
  await toolbox.runTools(await client.send(new ConverseCommand(request)));
  expect(look.run).toHaveBeenCalledTimes(1);
});

test("after a stream times out inside a large tool input, the next attempt is unstreamed", async () => {
  const write = tool("write");
  const content = [call("a", "write", { text: "x".repeat(5000) })];
  const script = [{ content, midway: { afterEvents: 9, error: "ModelTimeoutException" } }, content, "Done."];
  const { requests } = await play(streamed, script, { toolbox: createToolbox([write]) });
  expect(requests.map(({ operation }) => operation)).toEqual([
    "converse-stream",
    "converse",
    "converse-stream",
  ]);
  expect(write.run).toHaveBeenCalledTimes(1);
});
