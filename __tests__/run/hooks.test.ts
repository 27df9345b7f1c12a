import { createToolbox, defineTool } from "converse-tools";
import {
  BOTH_FORMS,
  call,
  endpoint,
  never,
  NOVA,
  opaqueArn,
  play,
  resultsIn,
  said,
  tool,
  user,
} from "../support/helpers.js";

const inputSchema = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };
const namesIn = ({ toolConfig }) => toolConfig.tools.map(({ toolSpec }) => toolSpec.name);
const fail = () => Promise.reject(new Error("Broken."));

describe.each(BOTH_FORMS)("%s", (_, run) => {
  const planned = (plan, script, options?) =>
    play(run, script, { toolbox: createToolbox([tool("a"), tool("b")]), middleware: [{ plan }], ...options });

  describe("the plan hook", () => {
    test("each step's request has the tools of its plan's toolbox", async () => {
      const plan = (plan, { step }) => (step === 1 ? { ...plan, toolbox: plan.toolbox.only(["a"]) } : plan);
      const { requests } = await planned(plan, [[call("1", "a")], "Done."]);
      expect(requests.map(namesIn)).toEqual([["a"], ["a", "b"]]);
    });

    test("a tool that only the plan has runs", async () => {
      const extra = tool("extra");
      const plan = (plan) => ({ ...plan, toolbox: createToolbox([extra]) });
      await planned(plan, [[call("1", "extra")], "Done."], { toolbox: undefined });
      expect(extra.run).toHaveBeenCalledTimes(1);
    });

    test("a step with no tools is accepted after a step with calls", async () => {
      const plan = (plan, { step }) => (step === 2 ? { ...plan, toolbox: plan.toolbox.only([]) } : plan);
      const { result, refusals } = await planned(plan, [[call("1", "a")], "Done."]);
      expect(result.text).toBe("Done.");
      expect(refusals).toEqual([]);
    });

    test("a changed request holds for its own step only", async () => {
      const plan = async (plan, { step }) =>
        step === 1 ? { ...plan, request: { ...plan.request, modelId: NOVA } } : plan;
      const { requests } = await planned(plan, [[call("1", "a")], "Done."]);
      expect(requests.map(({ modelId }) => modelId === NOVA)).toEqual([true, false]);
    });

    test("changed messages are sent, and stay out of the history", async () => {
      const plan = (plan) => ({ ...plan, request: { ...plan.request, messages: [user("Other.")] } });
      const { requests, messages } = await planned(plan, ["Done."]);
      expect(requests[0].messages).toEqual([user("Other.")]);
      expect(messages[0]).toEqual(user("Hi."));
    });

    test("the plan's client is the one that is asked", async () => {
      const { client } = await endpoint(["From elsewhere."]);
      const { result } = await planned((plan) => ({ ...plan, client }), []);
      expect(result.text).toBe("From elsewhere.");
    });

    test("the request is fitted to the plan's model family", async () => {
      const plan = (plan) => ({ ...plan, modelFamily: "claude" });
      const { requests } = await planned(plan, ["Done."], { modelId: opaqueArn(), cache: true });
      expect(JSON.stringify(requests[0])).toContain("cachePoint");
    });

    test("each hook gets the plan of the one before", async () => {
      const adding = (text) => ({
        plan: (plan) => ({
          ...plan,
          request: { ...plan.request, system: [...plan.request.system, { text }] },
        }),
      });
      const { requests } = await play(run, ["Done."], {
        system: "0",
        middleware: [adding("1"), adding("2")],
      });
      expect(requests[0].system.map(({ text }) => text)).toEqual(["0", "1", "2"]);
    });

    test("a paused turn is planned before it goes on, so a tool that is gone by then does not run", async () => {
      const pay = tool("pay", undefined, { needsApproval: true });
      const toolbox = createToolbox([pay, tool("a")]);
      const { messages } = await play(run, [[call("p", "pay")]], { toolbox });
      const { result } = await planned((plan) => ({ ...plan, toolbox: toolbox.only(["a"]) }), ["Done."], {
        toolbox,
        messages,
        prompt: undefined,
        decisions: { p: { approved: true } },
      });
      expect(result.status).toBe("done");
      expect(pay.run).not.toHaveBeenCalled();
    });

    test("a hook that throws loses no finished work", async () => {
      const { error } = await planned((plan, { step }) => (step === 2 ? fail() : plan), [[call("1", "a")]]);
      expect(resultsIn(error.messages).map(said)).toEqual(['"ok"']);
    });

    test("a hook that never settles ends at the signal", async () => {
      const { error } = await planned(never, [], { signal: AbortSignal.timeout(20) });
      expect(error.code).toBe("aborted");
    });
  });

  describe("the run's handle", () => {
    const watch = async (hook, look) => {
      const seen = [];
      const watcher = (input, ...rest) => {
        seen.push(look(rest.at(-1)));
        return hook === "plan" ? input : rest[0](input);
      };
      await play(run, [[call("1", "a")], "Done."], {
        toolbox: createToolbox([tool("a", undefined, { needsApproval: () => false })]),
        context: "mine",
        middleware: [{ [hook]: watcher }],
      });
      return seen;
    };

    test.each(["run", "plan", "model", "approval", "tool"])(
      "is the %s hook's last argument",
      async (hook) => {
        const [handle] = await watch(hook, ({ signal, context, step, messages }) => ({
          signal,
          context,
          step,
          messages,
        }));
        expect(handle).toEqual({
          signal: expect.any(AbortSignal),
          context: "mine",
          step: expect.any(Number),
          messages: expect.any(Array),
        });
      },
    );

    test.each([
      ["plan", [1, 2]],
      ["model", [1, 2]],
      ["tool", [1]],
    ])("tells the %s hook the step", async (hook, steps) => {
      expect(await watch(hook, ({ step }) => step)).toEqual(steps);
    });

    test("has the history so far", async () => {
      expect(await watch("model", ({ messages }) => messages.length)).toEqual([1, 3]);
    });

    test("has a signal that aborts with the run", async () => {
      const controller = new AbortController();
      let handleSignal;
      const model = (request, next, { signal }) => {
        handleSignal = signal;
        controller.abort();
        return next(request);
      };
      await play(run, ["Done."], { middleware: [{ model }], signal: controller.signal });
      expect(handleSignal.aborted).toBe(true);
    });
  });

  test("a tool hook sees an invalid call, and may mend it", async () => {
    const pay = tool("pay", undefined, { inputSchema });
    const mend = (call, next) => next({ ...call, input: { amount: call.input.sum } });
    await play(run, [[call("p", "pay", { sum: 5 })], "Done."], {
      toolbox: createToolbox([pay]),
      middleware: [{ tool: mend }],
    });
    expect(pay.run.mock.calls.map(([input]) => input)).toEqual([{ amount: 5 }]);
  });

  test("a call that a tool hook spoils does not run", async () => {
    const pay = tool("pay", undefined, { inputSchema });
    await play(run, [[call("p", "pay", { amount: 5 })], "Done."], {
      toolbox: createToolbox([pay]),
      middleware: [{ tool: (call, next) => next({ ...call, input: { amount: "lots" } }) }],
    });
    expect(pay.run).not.toHaveBeenCalled();
  });

  describe("usage", () => {
    const reply = { content: "Done.", usage: { inputTokens: 10, outputTokens: 1 } };

    test("every next of a model hook counts", async () => {
      const model = (request, next) => next(request).then(() => next(request));
      const { result } = await play(run, [reply, reply], { middleware: [{ model }] });
      expect(result.usage).toMatchObject({ inputTokens: 20, outputTokens: 2, totalTokens: 22 });
    });

    test("a next counts even if its hook then throws", async () => {
      const model = (request, next) => next(request).then(fail);
      const { error } = await play(run, [reply], { middleware: [{ model }] });
      expect(error.usage.totalTokens).toBe(11);
    });
  });

  describe.each([
    ["throws", "failed", tool("t", fail)],
    ["times out", "unknown", tool("t", never, { timeoutMs: 20 })],
    ["has invalid input", "not_run", tool("t", undefined, { inputSchema })],
    ["names no tool", "not_run", tool("other")],
  ])("a call that %s has the outcome %s", (_, outcome, definition) => {
    const playWith = (defaults?) =>
      play(run, [[call("1", "t")], "Done."], { toolbox: createToolbox([definition], defaults) });

    test("on its tool_result event", async () => {
      expect((await playWith()).eventsOf("tool_result")).toMatchObject([{ status: "error", outcome }]);
    });

    test("for onToolError", async () => {
      const onToolError = jest.fn();
      await playWith({ onToolError });
      expect(onToolError.mock.calls).toEqual([
        [expect.anything(), { toolUseId: "1", name: "t", input: {}, outcome }],
      ]);
    });

    test("for the model, whatever formatError says", async () => {
      const { messages } = await playWith({ formatError: () => "Sorry." });
      const notice = { failed: /Sorry\.$/, unknown: /may have taken effect/, not_run: /did not run/ };
      expect(said(resultsIn(messages)[0])).toMatch(notice[outcome]);
    });
  });
});

describe("toolbox.only", () => {
  test("it gives those tools, and leaves the first toolbox whole", () => {
    const toolbox = createToolbox([tool("a"), tool("b"), tool("c")]);
    expect(namesIn(toolbox.only(["a", "c"]))).toEqual(["a", "c"]);
    expect(namesIn(toolbox)).toEqual(["a", "b", "c"]);
  });

  test("a tool that it left out does not run", async () => {
    const hidden = tool("b");
    await createToolbox([tool("a"), hidden])
      .only(["a"])
      .runTools([call("1", "b")]);
    expect(hidden.run).not.toHaveBeenCalled();
  });

  test("it keeps the toolbox's defaults", async () => {
    const toolbox = createToolbox([tool("a", (_, { context }) => context)], { context: "mine" });
    const [{ toolResult }] = await toolbox.only(["a"]).runTools([call("1", "a")]);
    expect(said(toolResult)).toBe('"mine"');
  });
});

test.each([
  ["a generator", function* () {}],
  ["an async generator", async function* () {}],
])("defineTool refuses %s as run, and points to progress", (_, run) => {
  expect(() => defineTool({ name: "t", inputSchema, run })).toThrow(/progress/);
});
