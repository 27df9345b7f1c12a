import { createToolbox, loadConversation, pageResults, runConversation, trimHistory } from "converse-tools";
import { toolSearch } from "converse-tools/search";
import {
  assistant,
  BOTH_FORMS,
  call,
  CLAUDE,
  LLAMA,
  NEWEST_CLAUDE,
  NOVA,
  opaqueArn,
  play,
  tool,
  user,
} from "../support/helpers.js";
import { stored } from "../view/chat.js";
import { AT, codesOf, compactedRun, inputOf, LONG_SYSTEM, page, pointsIn, startAgent } from "./agent.js";

const system = LONG_SYSTEM;
const POINT = { cachePoint: { type: "default" } };
const toolbox = createToolbox([tool("read")]);
const UNKNOWN = { error: { name: "ValidationException", message: "That will not do." } };

async function pointsWith(options) {
  const { requests } = await play(runConversation, ["Hello."], { system, ...options });
  return pointsIn(requests[0]);
}

describe("with no cache option", () => {
  test.each(BOTH_FORMS)("%s reads from the cache all that the step before sent", async (_, form) => {
    const { requests, result } = await (await startAgent()).run(4, { system }, form);
    expect(requests.slice(1).map(({ usage }) => usage.cacheReadInputTokens)).toEqual(
      requests.slice(0, -1).map(inputOf),
    );
    expect(result.warnings).toEqual([]);
    expect(JSON.stringify(result.messages)).not.toContain("cachePoint");
  });

  test.each([
    ["a lone question has a point after system only", () => ({}), ["system"]],
    ["a run with tools has points everywhere", () => ({ toolbox }), ["tools", "system", "messages"]],
    ["a run with a store has points in its messages", stored, ["system", "messages"]],
    [
      "a run with earlier messages has points in them",
      () => ({ messages: [user("Hi."), assistant("Hello.")] }),
      ["system", "messages"],
    ],
    ["Nova has none among its tools", () => ({ toolbox, modelId: NOVA }), ["system", "messages"]],
    ["an ARN gets points", () => ({ modelId: opaqueArn() }), ["system"]],
    ["a family that does not cache gets none", () => ({ toolbox, modelId: LLAMA }), []],
    ["an unknown model gets none", () => ({ toolbox, modelId: "acme.new-v1" }), []],
    ["a request under the model's minimum gets none", () => ({ toolbox, system: "Be brief." }), []],
    [
      "a request with a point of the caller's gets no more",
      () => ({ toolbox, system: [{ text: system }, POINT] }),
      ["system"],
    ],
    [
      "a prompt ARN gets none",
      () => ({
        modelId: "arn:aws:bedrock:us-east-1:123456789012:prompt/ABCDEFGHIJ",
        system: undefined,
        messages: [user(system), assistant("Hello.")],
      }),
      [],
    ],
  ])("%s", async (_, options, places) => {
    expect(await pointsWith(options())).toEqual(places);
  });

  test("the minimum is each model's own", async () => {
    const options = { system: "word ".repeat(1200) };
    expect(await pointsWith(options)).toEqual(["system"]);
    expect(await pointsWith({ ...options, modelId: "us.anthropic.claude-haiku-4-5-20251001-v1:0" })).toEqual(
      [],
    );
  });

  test.each([true, false])(
    "a request that is refused for no known cause is first tried without the points, with recover: %s",
    async (recover) => {
      const script = (request) => (pointsIn(request).length > 0 ? UNKNOWN : "Hello.");
      const { result, requests } = await play(runConversation, script, { system, toolbox, recover });
      expect(result.text).toBe("Hello.");
      expect(requests.map((request) => pointsIn(request).length)).toEqual([3, 0]);
    },
  );
});

test("cache: true places points even in a short lone question, and cache: false places none", async () => {
  expect(await pointsWith({ cache: true, system: "Be brief." })).toEqual(["system", "messages"]);
  expect(await pointsWith({ cache: false, toolbox })).toEqual([]);
});

describe("cache_broken", () => {
  const brokenIn = ({ result }) => result.warnings.filter(({ code }) => code === "cache_broken");
  const naming = (cause) => [{ code: "cache_broken", message: expect.stringContaining(`since ${cause}`) }];
  const CHANGES = {
    "the tools": (request, n) => {
      const [{ toolSpec }] = request.toolConfig.tools;
      return { ...request, toolConfig: { tools: [{ toolSpec: { ...toolSpec, description: `At ${n}.` } }] } };
    },
    system: (request, n) => ({ ...request, system: [{ text: `${system} It is ${n} o'clock.` }] }),
    "a setting": (request, n) => ({
      ...request,
      additionalModelRequestFields: { output_config: { effort: n % 2 ? "low" : "high" } },
    }),
    "a message": (request, n) => ({ ...request, messages: request.messages.with(0, user(`At ${n}.`)) }),
  };
  function changing(...changes) {
    let n = 0;
    return [
      { model: (request, next) => (n++, next(changes.reduce((all, change) => change(all, n), request))) },
    ];
  }

  describe.each(Object.entries(CHANGES))("a change of %s", (cause, change) => {
    test("is named once in a run", async () => {
      const outcome = await (await startAgent()).run(3, { system, middleware: changing(change) });
      expect(brokenIn(outcome)).toEqual(naming(cause));
    });

    test("is named when a plan hook makes it", async () => {
      const plan = (given, { step }) => ({ ...given, request: change(given.request, step) });
      const outcome = await (await startAgent()).run(3, { system, middleware: [{ plan }] });
      expect(brokenIn(outcome)).toEqual(naming(cause));
    });

    test("is found on the second turn of a stored chat", async () => {
      const agent = await startAgent();
      const options = { ...stored(), system, middleware: changing(change) };
      expect(brokenIn(await agent.run(0, options))).toEqual([]);
      expect(brokenIn(await agent.run(0, { ...options, prompt: "And now?" }))).toEqual(naming(cause));
    });

    test("is no cause for a warning if nothing was cached", async () => {
      const options = { system, cache: false, middleware: changing(change) };
      expect(brokenIn(await (await startAgent()).run(3, options))).toEqual([]);
    });
  });

  test("names only the first thing that changed", async () => {
    const middleware = changing(CHANGES["a message"], CHANGES.system);
    expect(brokenIn(await (await startAgent()).run(2, { system, middleware }))).toEqual(naming("system"));
  });

  test("is not given for a hook that makes the same change at every step", async () => {
    const middleware = changing((request) => CHANGES["a message"](request, 0));
    expect(brokenIn(await (await startAgent()).run(3, { system, middleware }))).toEqual([]);
  });

  describe("is not given for what the library changes itself", () => {
    const long = () => ({ read: tool("read", ({ n }) => page(n).repeat(6)) });
    const forced = { toolConfig: { toolChoice: { tool: { name: "read" } } } };
    const output = { type: "object", properties: { total: { type: "number" } } };
    const answering = {
      reply({ toolConfig }, { step }) {
        const content = step();
        if (content[0].toolUse) return content;
        const hasTool = toolConfig.tools.some(({ toolSpec }) => toolSpec?.name === "final_answer");
        return hasTool ? [{ toolUse: { name: "final_answer", input: { total: 1 } } }] : '{"total":1}';
      },
    };
    const throttledOnce = () => {
      let faults = 2;
      return {
        reply: (_, { pages }) => (pages === 2 && faults-- > 0 ? { error: "ThrottlingException" } : undefined),
      };
    };

    test.each([
      [
        "trimming",
        20,
        () => ({ middleware: [trimHistory({ maxTokens: 12_000 })] }),
        long,
        "history_shortened",
      ],
      ["paging", 4, () => ({ middleware: [pageResults({ previewChars: 500 })] }), long, "result_paged"],
      ["a summary", 55, () => ({ compact: { atTokens: AT + 6000 } }), () => ({}), "history_shortened"],
      ["notes", 20, () => ({ compact: { atTokens: AT + 6000 } }), long, "history_shortened"],
      [
        "paging and then a summary",
        40,
        () => ({ compact: { atTokens: AT + 6000 }, middleware: [pageResults({ previewChars: 500 })] }),
        long,
        "history_shortened",
      ],
      ["an overflow", 20, () => ({}), () => ({ ...long(), contextTokens: 15_000 }), "history_shortened"],
      ["a forced first tool", 3, () => forced, () => ({})],
      ["lastAnswer", 3, () => ({ maxSteps: 3, lastAnswer: true }), () => ({})],
      ["output", 3, () => ({ output }), () => answering],
      ["output by a tool", 3, () => ({ output, modelId: NOVA }), () => answering],
      [
        "a fallback",
        4,
        () => ({ fallbackModels: [{ modelId: NEWEST_CLAUDE }] }),
        throttledOnce,
        "fallback_model",
      ],
      [
        "a fallback to the same model with its own system",
        4,
        () => ({ fallbackModels: [{ modelId: CLAUDE, system: `Stand in. ${system}` }] }),
        throttledOnce,
        "fallback_model",
      ],
      ["search", 3, () => ({ toolbox: createToolbox(toolSearch([tool("read")])) }), () => ({})],
    ])("%s", async (_, steps, optionsOf, agentOptions, ...codes) => {
      const agent = await startAgent(agentOptions());
      const options = { ...stored(), system, ...optionsOf() };
      const first = await agent.run(steps, options);
      const second = await agent.run(2, { ...options, prompt: "And now?" });
      expect(codesOf(first.result)).toEqual(expect.arrayContaining(codes));
      expect([...brokenIn(first), ...brokenIn(second)]).toEqual([]);
    });

    const mask = (request) => ({
      ...request,
      messages: JSON.parse(JSON.stringify(request.messages).replaceAll("Page", "Leaf")),
    });

    test.each([
      ["before", (layers) => layers],
      ["after", (layers) => layers.toReversed()],
    ])("trimming %s a hook that masks every result", async (_, inOrder) => {
      const masking = { model: (request, next) => next(mask(request)) };
      const middleware = inOrder([trimHistory({ maxTokens: 6000 }), masking]);
      const { result } = await (await startAgent(long())).run(12, { middleware });
      expect(codesOf(result)).toEqual(["history_shortened"]);
    });

    test.each(["plan", "model"])("a summary beside a %s hook that masks every result", async (hook) => {
      const hooks = {
        plan: (plan) => ({ ...plan, request: mask(plan.request) }),
        model: (request, next) => next(mask(request)),
      };
      const outcome = await compactedRun({ middleware: [{ [hook]: hooks[hook] }] });
      expect([outcome.summaries.length, brokenIn(outcome)]).toEqual([1, []]);
      expect(JSON.stringify(outcome.requests)).not.toContain("Page");
    });

    test.each(["regenerate", "replace"])("going back with %s", async (move) => {
      const agent = await startAgent(long());
      const options = { ...stored(), system, middleware: [pageResults({ previewChars: 500 })] };
      await agent.run(2, options);
      await agent.run(2, { ...options, prompt: "And now?" });
      const [{ promptId }] = (await loadConversation(options.store, "c")).prompts;
      const prompt = move === "replace" ? "Start anew." : undefined;
      expect(brokenIn(await agent.run(2, { ...options, prompt, [move]: promptId }))).toEqual([]);
    });

    test("a corrected answer", async () => {
      const script = [[call("a", "read")], "Seven.", [call("f", "final_answer", { total: 7 })]];
      const outcome = await play(runConversation, script, { system, toolbox, output, modelId: NOVA });
      expect(brokenIn(outcome)).toEqual([]);
    });
  });
});
