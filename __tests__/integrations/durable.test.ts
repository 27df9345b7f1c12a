import { withDurableExecution } from "@aws/durable-execution-sdk-js";
import { LocalDurableTestRunner, WaitingOperationStatus } from "@aws/durable-execution-sdk-js-testing";
import { createToolbox, memoryStore, parseMessages, stringifyMessages, toolContent } from "converse-tools";
import { runDurableConversation } from "converse-tools/durable";
import { call, delay, endpoint, image, never, resultsIn, said, tool } from "../support/helpers.js";

beforeAll(() => LocalDurableTestRunner.setupTestEnvironment());
afterAll(() => LocalDurableTestRunner.teardownTestEnvironment());

/** `adapt` may stand between the library and the engine's context. */
async function durableRun(script, options, adapt = (context) => context) {
  const bedrock = await endpoint(script);
  const handlerFunction = withDurableExecution(async (_, context) => {
    const outcome = await runDurableConversation(adapt(context), {
      ...bedrock.options,
      prompt: "Hi.",
      ...options,
    }).catch((error) => error);
    return {
      status: outcome.status ?? outcome.code,
      usage: outcome.usage,
      warnings: outcome.warnings,
      history: stringifyMessages(outcome.messages),
    };
  });
  const runner = new LocalDurableTestRunner({ handlerFunction });
  const finished = runner.run().then((execution) => {
    const { history, ...rest } = execution.getResult();
    return { ...rest, execution, messages: parseMessages(history) };
  });
  return { bedrock, runner, finished };
}

/** Waits after every step. A wait ends the invocation, so the engine replays the handler from its start. */
const replayingAfterEachStep = (context) => ({
  waitForCallback: (...args) => context.waitForCallback(...args),
  step: (...args) => context.step(...args).then((value) => context.wait({ seconds: 1 }).then(() => value)),
});

test("replayed after each step, it repeats no model call, tool call or approval check, and keeps bytes", async () => {
  const needsApproval = jest.fn(() => true).mockReturnValueOnce(false);
  const [look, pay] = [tool("look", () => toolContent([image()])), tool("pay", undefined, { needsApproval })];
  const redacted = { reasoningContent: { redactedContent: Uint8Array.of(0, 255) } };
  const script = [[redacted, call("a", "look"), call("a", "pay")], "Done."];
  const { bedrock, finished } = await durableRun(
    script,
    { toolbox: createToolbox([look, pay], { concurrency: 1 }) },
    replayingAfterEachStep,
  );
  const { status, execution, messages } = await finished;

  expect(status).toBe("done");
  expect(execution.getInvocations().length).toBeGreaterThanOrEqual(6);
  expect(
    [bedrock.requests, look.run.mock.calls, pay.run.mock.calls, needsApproval.mock.calls].map(
      ({ length }) => length,
    ),
  ).toEqual([2, 1, 1, 1]);
  expect(execution.getOperations().flatMap((operation) => operation.getName() ?? [])).toEqual([
    "model-1",
    "approval-check-1",
    "tool-1-0-look",
    "tool-1-1-pay",
    "model-2",
  ]);
  expect([messages[1].content[0], resultsIn(bedrock.requests[1].messages)[0].content]).toEqual([
    redacted,
    [image()],
  ]);
});

test("parallel calls keep their steps in a replay, and each step holds only what is new", async () => {
  const t = tool("t", ({ n }) => delay(30 - 2 * n).then(() => n));
  const turn = Array.from({ length: 12 }, (_, n) => call(`c${n}`, "t", { n }));
  const toolbox = createToolbox([t, tool("pay", undefined, { needsApproval: true })]);
  const options = { toolbox, prompt: "x".repeat(10_000), onApproval() {}, approvalTimeout: { seconds: 1 } };
  const { execution, messages } = await (
    await durableRun([turn, [call("p", "pay")], "Done."], options)
  ).finished;
  expect(execution.getInvocations().length).toBeGreaterThan(1);
  expect(t.run).toHaveBeenCalledTimes(12);
  expect(resultsIn(messages).map(said)).toEqual([
    ...turn.map((_, n) => `${n}`),
    expect.stringMatching(/not approved.*no approval came/),
  ]);
  for (const operation of execution.getOperations().filter((operation) => operation.getType() === "STEP"))
    expect(JSON.stringify(operation.getStepDetails()?.result ?? "").length).toBeLessThan(2000);
});

test.each([
  ['{"p":{"approved":true}}', /"paid"/],
  ['{"approved":true}', /"paid"/],
  ['{"approved":false,"reason":"too much"}', /Reason: too much/],
  ['{"approved":"yes"}', /not approved/],
  ["yes", /not approved/],
])("the callback's answer %s gives the result %p", async (answer, told) => {
  const [onApproval, pay] = [jest.fn(), tool("pay", () => "paid", { needsApproval: true })];
  const { runner, finished } = await durableRun([[call("p", "pay", { n: 5 })], "Done."], {
    toolbox: createToolbox([pay]),
    onApproval,
  });
  const callback = await runner.getOperation("approval-1").waitForData(WaitingOperationStatus.SUBMITTED);
  await callback.sendCallbackSuccess(answer);
  expect(said(resultsIn((await finished).messages)[0])).toMatch(told);
  expect(onApproval.mock.calls).toEqual([
    [[{ toolUseId: "p", name: "pay", input: { n: 5 }, waitsFor: "approval" }], expect.any(String)],
  ]);
});

test("a tool step that was interrupted does not run again, and its outcome is unknown", async () => {
  let crash;
  const pay = tool("pay", () => (crash(), never()), { timeoutMs: Infinity });
  const bedrock = await endpoint([[call("p", "pay")], "Not sure."]);
  const handler = withDurableExecution(async (_, context) => {
    void context.wait({ seconds: 1 });
    const { messages } = await runDurableConversation(context, {
      ...bedrock.options,
      prompt: "Hi.",
      toolbox: createToolbox([pay]),
    });
    return messages;
  });
  // The local engine does not retry a crash, so the first invocation is abandoned as pending and the wait brings a second.
  const handlerFunction = (...args) =>
    Promise.race([
      handler(...args),
      new Promise((resolve) => (crash = () => resolve({ Status: "PENDING" }))),
    ]);
  const messages = (await new LocalDurableTestRunner({ handlerFunction }).run()).getResult();
  expect(pay.run).toHaveBeenCalledTimes(1);
  expect(said(resultsIn(messages)[0])).toMatch(/interrupted.*outcome is unknown/);
});

test("a failed model call keeps its code and the finished work, and the engine does not retry it", async () => {
  const script = (_, index) => (index === 0 ? [call("a", "t")] : { error: "ThrottlingException" });
  const { bedrock, finished } = await durableRun(script, {
    toolbox: createToolbox([tool("t", () => Promise.reject("no"))]),
    retry: { baseDelayMs: 0 },
  });
  const { status, messages } = await finished;
  expect([status, resultsIn(messages).map(said), bedrock.requests.length]).toEqual([
    "throttled",
    ["Error: no"],
    7,
  ]);
});

test("media over a step's 1 MB becomes a note, and the rest of the result stands", async () => {
  const toolbox = createToolbox([tool("t", () => toolContent([{ text: "Saved." }, image(2_000_000)]))]);
  const { messages, warnings } = await (await durableRun([[call("a", "t")], "Done."], { toolbox })).finished;
  expect(warnings).toMatchObject([{ code: "file_left_out" }]);
  expect(resultsIn(messages)[0]).toMatchObject({
    status: "success",
    content: [{ text: "Saved." }, { text: expect.stringContaining("1 MB") }],
  });
});

test.each([[{ store: memoryStore(), conversationId: "c" }], [{ deadline: new Date(8e15) }]])(
  "it refuses what the engine replaces (%#)",
  async (options) => {
    const { bedrock, finished } = await durableRun([], options);
    expect([(await finished).status, bedrock.requests]).toEqual(["invalid_request", []]);
  },
);

test("the caller's hooks work as in the plain loop: a refusal stands, and a throw is formatted", async () => {
  const [onApproval, pay] = [jest.fn(), tool("pay", undefined, { needsApproval: true })];
  const hooks = {
    approval: async (calls, next) => ({ ...(await next(calls)), decisions: { p: { approved: false } } }),
    tool: () => Promise.reject(new Error("secret")),
  };
  const toolbox = createToolbox([pay, tool("t")], { formatError: (_, { name }) => `No ${name}.` });
  const { messages } = await (
    await durableRun([[call("p", "pay"), call("a", "t")], "Done."], {
      toolbox,
      onApproval,
      middleware: [hooks],
    })
  ).finished;
  expect([resultsIn(messages).map(said), onApproval.mock.calls]).toEqual([
    ["No pay.\nThe tool did not run.", "No t.\nThe tool did not run."],
    [],
  ]);
});
