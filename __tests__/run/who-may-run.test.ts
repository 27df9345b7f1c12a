import { createToolbox, memoryStore } from "converse-tools";
import { tracing } from "converse-tools/otel";
import { z } from "zod";
import {
  assistant,
  BOTH_FORMS,
  call,
  expectSendable,
  never,
  NOVA,
  play,
  resultsIn,
  said,
  tool,
  user,
} from "../support/helpers.js";
import { startTracer } from "../support/tracer.js";

const YES = { approved: true };
const output = z.object({ total: z.number() });
const inputSchema = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };

const changing = (change) => [{ tool: (call, next) => next({ ...call, ...change }) }];
const toolChange = (kind) => ({ role: "system", content: [{ [kind]: { tool: { name: "wipe" } } }] });
const withoutWipe = (request) => ({
  ...request,
  toolConfig: { tools: request.toolConfig.tools.filter(({ toolSpec }) => toolSpec.name !== "wipe") },
});
const HIDING_HOOKS = [
  ["plan", { plan: (plan) => ({ ...plan, toolbox: plan.toolbox.only(["pay", "look"]) }) }],
  ["model", { model: (request, next) => next(withoutWipe(request)) }],
];

describe.each(BOTH_FORMS)("%s", (_, run) => {
  let pay, look, wipe, toolbox;
  const paid = () => pay.run.mock.calls.map(([{ amount }]) => amount);
  beforeEach(() => {
    pay = tool("pay", () => "paid", { inputSchema, needsApproval: ({ amount }) => amount > 5000 });
    look = tool("look");
    wipe = tool("wipe");
    toolbox = createToolbox([pay, look, wipe]);
  });

  describe.each([
    ["with no store", () => ({})],
    ["with a store", () => ({ store: memoryStore(), conversationId: "c" })],
  ])("%s", (_, makeHome) => {
    let home;
    beforeEach(() => {
      home = makeHome();
    });
    const start = (script, options?) => play(run, script, { toolbox, ...home, ...options });
    const goOn = ({ messages }, script, options?) =>
      start(script, { prompt: undefined, ...(!home.store && { messages }), ...options });

    test("a call that a hook raises past the approval limit does not run", async () => {
      const { result, eventsOf } = await start([[call("p", "pay", { amount: 900 })], "Done."], {
        middleware: changing({ input: { amount: 90_000 } }),
      });
      expect(paid()).toEqual([]);
      expect(result.status).toBe("done");
      expect(eventsOf("tool_result")).toMatchObject([{ status: "error", outcome: "not_run" }]);
    });

    test("a call that a hook raises in place does not run", async () => {
      const raise = (call, next) => {
        call.input.amount = 90_000;
        return next(call);
      };
      await start([[call("p", "pay", { amount: 900 })], "Done."], { middleware: [{ tool: raise }] });
      expect(paid()).not.toContain(90_000);
    });

    test("a call that a hook renames to a gated tool does not run", async () => {
      const { messages } = await start([[call("l", "look", { amount: 90_000 })], "Done."], {
        middleware: changing({ name: "pay" }),
      });
      expect(paid()).toEqual([]);
      expect(said(resultsIn(messages)[0])).toMatch(/did not run/);
    });

    test("a change that needs no approval runs", async () => {
      await start([[call("p", "pay", { amount: 900 })], "Done."], {
        middleware: changing({ input: { amount: 1000 } }),
      });
      expect(paid()).toEqual([1000]);
    });

    test("an approval does not cover what a hook makes of the call", async () => {
      const paused = await start([[call("p", "pay", { amount: 6000 })]]);
      const { result } = await goOn(paused, ["Done."], {
        decisions: { p: YES },
        middleware: changing({ input: { amount: 90_000 } }),
      });
      expect(paid()).toEqual([]);
      expect(result.status).toBe("done");
    });

    test("an approval still covers a call that a hook only copies", async () => {
      const paused = await start([[call("p", "pay", { amount: 6000 })]]);
      await goOn(paused, ["Done."], {
        decisions: { p: YES },
        middleware: changing({ input: { amount: 6000 } }),
      });
      expect(paid()).toEqual([6000]);
    });

    test("a call cannot borrow the approval of its neighbour's id", async () => {
      const paused = await start([[call("p", "pay", { amount: 6000 }), call("l", "look")]]);
      await goOn(paused, ["Done."], {
        decisions: { p: YES },
        middleware: changing({ toolUseId: "p", name: "pay", input: { amount: 6000 } }),
      });
      expect(paid()).toEqual([6000]);
    });

    describe.each(HIDING_HOOKS)("when a %s hook leaves a tool out", (_, hiding) => {
      test("a call to it is a call to an unknown tool", async () => {
        const { messages } = await start([[call("w", "wipe")], "Done."], { middleware: [hiding] });
        expect(wipe.run).not.toHaveBeenCalled();
        expect(said(resultsIn(messages)[0])).toMatch(/unknown tool|no tool/i);
      });

      test("no one is asked to approve it", async () => {
        toolbox = createToolbox([pay, look, { ...wipe, needsApproval: true }]);
        const { result } = await start([[call("w", "wipe")], "Done."], { middleware: [hiding] });
        expect(result.status).toBe("done");
        expect(wipe.run).not.toHaveBeenCalled();
      });

      test("a tool hook cannot rename a call to it", async () => {
        await start([[call("l", "look")], "Done."], { middleware: [hiding, ...changing({ name: "wipe" })] });
        expect(wipe.run).not.toHaveBeenCalled();
      });

      test("beside a call that pauses, it does not run on resume, though it is offered by then", async () => {
        const turn = [call("w", "wipe"), call("p", "pay", { amount: 6000 })];
        const paused = await start([turn], { middleware: [hiding] });
        const { messages } = await goOn(paused, ["Done."], { decisions: { p: YES } });
        expect(wipe.run).not.toHaveBeenCalled();
        expect(paid()).toEqual([6000]);
        await expectSendable(messages);
      });
    });

    test("a tool is not forced again after a correction was throttled", async () => {
      const options = { output, toolConfig: { toolChoice: { tool: { name: "look" } } } };
      const failed = await start([[call("l", "look")], "Five.", { error: "ThrottlingException" }], {
        ...options,
        retry: { maxAttempts: 1 },
      });
      expect(failed.error.code).toBe("throttled");
      const { requests } = await goOn(failed, ['{"total":5}'], options);
      expect(requests.map(({ toolConfig }) => toolConfig.toolChoice)).toEqual([undefined]);
    });

    test("a tool is forced again for the next question", async () => {
      const toolConfig = { toolChoice: { tool: { name: "look" } } };
      const first = await start([[call("l", "look")], "Done."], { toolConfig });
      const { requests } = await goOn(first, [[call("m", "look")], "Done."], { toolConfig, prompt: "More." });
      expect(requests[0].toolConfig.toolChoice).toEqual(toolConfig.toolChoice);
    });

    test.each([
      ["output", { output }],
      ["output, on a model that answers through a tool", { output, modelId: NOVA }],
      ["no decisions", { decisions: {} }],
    ])("a cut answer that is sent again with %s is never done", async (_, options) => {
      const cut = await start([{ content: '{"total":5}', stopReason: "max_tokens" }]);
      expect(cut.result.status).toBe("max_tokens");
      const { result, error } = await goOn(cut, () => '{"total":500}', options);
      expect(result?.text).not.toBe('{"total":5}');
      expect(error?.code).not.toBe("internal");
    });

    test("a cut answer is never done for a repeated decision", async () => {
      const paused = await start([[call("p", "pay", { amount: 6000 })]]);
      const decisions = { p: YES };
      const cut = await goOn(paused, [{ content: "It is pai", stopReason: "max_tokens" }], { decisions });
      const { result } = await goOn(cut, ["It is paid."], { decisions });
      expect(result.text).not.toBe("It is pai");
      expect(paid()).toEqual([6000]);
    });
  });

  test.each([false, true])(
    "a tool that a toolRemoval block withdrew is unknown (gated: %s)",
    async (needsApproval) => {
      const { result } = await play(run, [[call("w", "wipe")], "Done."], {
        toolbox: createToolbox([look, { ...wipe, needsApproval }]),
        messages: [user("Hello."), toolChange("toolRemoval"), assistant("Hello.")],
      });
      expect(wipe.run).not.toHaveBeenCalled();
      expect(said(resultsIn(result.messages)[0])).toMatch(/unknown tool|no tool/i);
    },
  );

  test("a withdrawn tool does not run on resume", async () => {
    const { messages } = await play(run, [[call("w", "wipe"), call("p", "pay", { amount: 6000 })]], {
      toolbox,
      messages: [user("Hello."), toolChange("toolRemoval"), assistant("Hello.")],
    });
    await play(run, ["Done."], { toolbox, messages, prompt: undefined, decisions: { p: YES } });
    expect(wipe.run).not.toHaveBeenCalled();
    expect(paid()).toEqual([6000]);
  });

  test("a later toolAddition block brings a withdrawn tool back", async () => {
    const exchange = (kind) => [user("Hello."), toolChange(kind), assistant("Hello.")];
    await play(run, [[call("w", "wipe")], "Done."], {
      toolbox,
      messages: [...exchange("toolRemoval"), ...exchange("toolAddition")],
    });
    expect(wipe.run).toHaveBeenCalledTimes(1);
  });

  test.each([[{ approved: false }], [YES]])(
    "the decision %j does not start the open calls of a turn that never paused",
    async (decision) => {
      await play(run, ["Done."], {
        toolbox,
        messages: [user("Hi."), assistant(call("a", "look"), call("b", "wipe"))],
        prompt: undefined,
        decisions: { a: decision },
      });
      expect(look.run).not.toHaveBeenCalled();
      expect(wipe.run).not.toHaveBeenCalled();
    },
  );

  test("a tool hook that is spread over tracing() holds", async () => {
    const { tracer } = startTracer();
    const deny = () => Promise.reject(new Error("Denied."));
    const { messages } = await play(run, [[call("w", "wipe")], "Done."], {
      toolbox,
      middleware: [{ ...tracing({ tracer }), tool: deny }],
    });
    expect(wipe.run).not.toHaveBeenCalled();
    expect(said(resultsIn(messages)[0])).toContain("Denied.");
  });

  test("a run hook that never settles ends at the signal", async () => {
    const { error } = await play(run, [], { middleware: [{ run: never }], signal: AbortSignal.timeout(20) });
    expect(error.code).toBe("aborted");
  });

  test("a run hook that never settles ends at the deadline", async () => {
    const { result } = await play(run, [], {
      middleware: [{ run: never }],
      deadline: new Date(Date.now() + 100),
    });
    expect(result.status).toBe("deadline");
  });

  test("a run hook that hangs after the run loses none of its work", async () => {
    const controller = new AbortController();
    const hang = async (options, next) => {
      await next(options);
      controller.abort();
      return never();
    };
    const { messages } = await play(run, [[call("l", "look")], "Done."], {
      toolbox,
      middleware: [{ run: hang }],
      signal: controller.signal,
    });
    expect(resultsIn(messages).map(said)).toEqual(['"ok"']);
  });

  test.each(["maxTokens", "temperature", "topP", "stopSequences"])(
    "%s at the top level is refused, and the error points to inferenceConfig",
    async (name) => {
      const { error, requests } = await play(run, ["Done."], { [name]: 1 });
      expect(error).toMatchObject({
        code: "invalid_request",
        message: expect.stringContaining("inferenceConfig"),
      });
      expect(requests).toEqual([]);
    },
  );

  test("any other unknown option is refused by name", async () => {
    const { error } = await play(run, ["Done."], { maxStep: 1 });
    expect(error).toMatchObject({ code: "invalid_request", message: expect.stringContaining("maxStep") });
  });
});
