import { createToolbox, parseMessages, stringifyMessages } from "converse-tools";
import {
  assistant,
  BOTH_FORMS,
  call,
  expectSendable,
  never,
  play,
  resultsIn,
  said,
  tool,
  user,
} from "../support/helpers.js";

const YES = { approved: true };
const inputSchema = {
  type: "object",
  properties: { amount: { type: "number" }, currency: { default: "EUR" } },
};

describe.each(BOTH_FORMS)("%s", (_, run) => {
  let pay, look, toolbox;
  beforeEach(() => {
    [pay, look] = [tool("pay", () => "paid", { inputSchema, needsApproval: true }), tool("look")];
    toolbox = createToolbox([pay, look]);
  });
  const pause = async (turn = [call("l", "look"), call("p", "pay", { amount: "5" })]) =>
    (await play(run, [turn], { toolbox })).result;
  const resume = (messages, options, script = ["Done."]) =>
    play(run, script, { toolbox, messages, prompt: undefined, ...options });

  test("the run pauses with nothing run, and shows the input that would run", async () => {
    expect(await pause()).toMatchObject({
      status: "needs_approval",
      pending: [{ toolUseId: "p", name: "pay", input: { amount: 5, currency: "EUR" } }],
    });
    expect([pay.run.mock.calls, look.run.mock.calls]).toEqual([[], []]);
  });

  test("an approval runs the whole turn, and toolChoice does not force another", async () => {
    const messages = parseMessages(stringifyMessages((await pause()).messages));
    const { result, requests } = await resume(messages, {
      decisions: { p: YES },
      toolConfig: { toolChoice: { any: {} } },
    });
    expect(resultsIn(result.messages).map(said)).toEqual(['"ok"', '"paid"']);
    expect(pay.run.mock.calls[0][0]).toEqual({ amount: 5, currency: "EUR" });
    expect(requests[0].toolConfig.toolChoice).toBeUndefined();
  });

  test("a refusal and its reason reach the model", async () => {
    const { requests } = await resume((await pause()).messages, {
      decisions: { p: { approved: false, reason: "over the limit" } },
    });
    expect(resultsIn(requests[0].messages).map(said)).toEqual([
      '"ok"',
      "Error: The tool did not run: it was not approved. Reason: over the limit.",
    ]);
    expect(pay.run).not.toHaveBeenCalled();
  });

  test.each([
    [undefined, ["p", "q"]],
    [{}, ["p", "q"]],
    [{ p: YES }, ["p", "q"]],
  ])("with the decisions %j the run stays paused", async (decisions, ids) => {
    const { messages } = await pause([call("p", "pay"), call("q", "pay")]);
    const { result, requests } = await resume(messages, { decisions });
    expect(result).toMatchObject({
      status: "needs_approval",
      messages,
      pending: ids.map((toolUseId) => ({ toolUseId })),
    });
    expect([requests, pay.run.mock.calls]).toEqual([[], []]);
  });

  test("a prompt closes the paused turn; with decisions it follows the results", async () => {
    const { messages } = await pause();
    const overtaken = await resume(messages, { prompt: "Never mind." });
    expect(resultsIn(overtaken.messages).map(said)).toEqual(
      Array(2).fill(expect.stringMatching(/did not run/)),
    );
    expect(look.run).not.toHaveBeenCalled();
    const both = await resume(messages, { prompt: "Thanks.", decisions: { p: YES } });
    expect(both.requests[0].messages[2].content.map((block) => block.text ?? said(block.toolResult))).toEqual(
      ['"ok"', '"paid"', "Thanks."],
    );
  });

  test("a decision stands even if needsApproval would now say otherwise", async () => {
    const { messages } = await pause([call("p", "pay"), call("q", "pay")]);
    toolbox = createToolbox([{ ...pay, needsApproval: () => false }]);
    await resume(messages, { decisions: { p: { approved: false }, q: YES } });
    expect(pay.run.mock.calls.map(([, { toolUseId }]) => toolUseId)).toEqual(["q"]);
  });

  test("input is validated again, against today's schema", async () => {
    const { messages } = await pause();
    toolbox = createToolbox([{ ...pay, inputSchema: { ...inputSchema, required: ["iban"] } }, look]);
    expect(said(resultsIn((await resume(messages, { decisions: { p: YES } })).messages)[1])).toContain(
      "/iban",
    );
    expect(pay.run).not.toHaveBeenCalled();
  });

  test("a decision covers one call, never a later one with its id", async () => {
    const { result } = await resume((await pause()).messages, { decisions: { p: YES } }, [
      [call("p", "pay")],
    ]);
    expect(result.status).toBe("needs_approval");
    expect((await resume(result.messages, { decisions: { p: YES } })).result.status).toBe("needs_approval");
    expect(pay.run).toHaveBeenCalledTimes(1);
  });

  test("a repeated decision runs nothing and goes on; an unknown one is refused", async () => {
    const decisions = { p: YES };
    const failed = await resume((await pause()).messages, { decisions }, () => ({
      error: "ThrottlingException",
    }));
    const finished = await resume(failed.messages, { decisions });
    const again = await resume(finished.messages, { decisions }, ["Done, as I said."]);
    expect([failed.error.code, finished.result.text, again.result.text]).toEqual([
      "throttled",
      "Done.",
      "Done, as I said.",
    ]);
    expect(pay.run).toHaveBeenCalledTimes(1);
    expect((await resume(finished.messages, { decisions: { nope: YES } })).error.code).toBe(
      "invalid_request",
    );
  });

  test("a call that was rewritten does not run after a pause either", async () => {
    const dotted = tool("orders_find");
    toolbox = createToolbox([pay, look, dotted]);
    const paused = await pause([
      call("l", "look", '{"cut":'),
      call("d", "orders.find"),
      call("p", "pay"),
      call("q", "pay", "{"),
    ]);
    expect(paused.pending.map(({ toolUseId }) => toolUseId)).toEqual(["p"]);
    const { messages } = await resume(JSON.parse(JSON.stringify(paused.messages)), {
      decisions: { p: YES, q: YES, l: YES },
    });
    expect(resultsIn(messages).map(({ status }) => status)).toEqual(["error", "error", "success", "error"]);
    await expectSendable(messages);
  });

  test("calls in a history that needs no approval never run on their own", async () => {
    const { requests } = await resume([user("Hi."), assistant(call("l", "look"))], { decisions: {} });
    expect(resultsIn(requests[0].messages)[0].status).toBe("error");
    expect(look.run).not.toHaveBeenCalled();
  });

  test("a check sees validated input and the context, once; invalid input waits for no one", async () => {
    const needsApproval = jest.fn(({ amount }, { context }) => amount > context.limit);
    toolbox = createToolbox([{ ...pay, needsApproval }]);
    const { result } = await play(
      run,
      [
        [call("a", "pay", { amount: "5" }), call("b", "pay", { amount: "lots" })],
        [call("c", "pay", { amount: 50 })],
      ],
      { toolbox, context: { limit: 10 } },
    );
    expect(resultsIn(result.messages).map(({ status }) => status)).toEqual(["success", "error"]);
    expect(result.pending).toMatchObject([{ toolUseId: "c" }]);
    expect(needsApproval).toHaveBeenCalledTimes(2);
  });

  test.each([[() => JSON.parse("{")], [never]])(
    "if the check throws or hangs, the tool does not run (%#)",
    async (check) => {
      toolbox = createToolbox([
        { ...pay, timeoutMs: 50, needsApproval: jest.fn(() => false).mockImplementationOnce(check) },
      ]);
      const { messages } = await play(run, [[call("p", "pay")], "Done."], { toolbox });
      expect(said(resultsIn(messages)[0])).toMatch(/did not run.*check failed/);
      expect(pay.run).not.toHaveBeenCalled();
    },
  );

  test("a run that is cancelled before it starts does not use up the approval", async () => {
    const { messages } = await pause();
    expect(
      (await resume(messages, { decisions: { p: YES }, signal: AbortSignal.abort() })).error,
    ).toMatchObject({ code: "aborted", messages });
  });

  test("an approval hook decides on the spot", async () => {
    const approval = async (calls, next) => {
      const { pending, decisions } = await next(calls);
      return { pending, decisions: { ...decisions, [pending[0].toolUseId]: YES } };
    };
    const { result } = await play(run, [[call("p", "pay")], "Done."], {
      toolbox,
      middleware: [{ approval }],
    });
    expect([result.text, pay.run.mock.calls.length]).toEqual(["Done.", 1]);

    const passedIn = await resume((await pause()).messages, { middleware: [{ approval }] });
    expect([passedIn.result.status, pay.run.mock.calls.length]).toEqual(["needs_approval", 1]);
  });
});
