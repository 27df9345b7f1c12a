import { inspect } from "node:util";
import { ConversationError, createToolbox, toolContent } from "converse-tools";
import {
  assistant,
  BOTH_FORMS,
  call,
  callsIn,
  delay,
  document,
  expectSendable,
  image,
  never,
  NEWEST_CLAUDE,
  NOVA,
  play,
  result,
  resultsIn,
  said,
  thought,
  tool,
  user,
} from "../support/helpers.js";

const box = (...tools) => ({ toolbox: createToolbox(tools) });
const frozen = (value) =>
  typeof value === "object" && value && !ArrayBuffer.isView(value)
    ? (Object.values(value).forEach(frozen), Object.freeze(value))
    : value;

describe.each(BOTH_FORMS)("%s", (_, run) => {
  /** Every row of the table ends the same way: nothing was refused, and the history can be sent. */
  async function playCleanly(script, options?) {
    const played = await play(run, script, options);
    expect(played.refusals).toEqual([]);
    await expectSendable(played.messages);
    return played;
  }

  describe("what the model asks for", () => {
    test("each follow-up has the whole history, the results in call order and the tools", async () => {
      const options = box(
        tool("slow", () => delay(20).then(() => 1)),
        tool("fast", () => 2),
      );
      const turn = [{ text: "Looking." }, call("ab3", "slow"), call("po9", "fast")];
      const { result: ended, requests } = await playCleanly([turn, "Done."], options);
      const history = [user("Hi."), assistant(...turn), user(result("ab3", "1"), result("po9", "2"))];
      expect(requests[1]).toMatchObject({ messages: history, toolConfig: options.toolbox.toolConfig });
      expect(ended).toMatchObject({
        status: "done",
        text: "Done.",
        steps: 2,
        stopReason: "end_turn",
        messages: [...history, assistant("Done.")],
      });
    });

    test.each(["missing", "orders.find all", "x".repeat(80)])(
      "%s is an unknown tool, even if its legal form is a known one",
      async (name) => {
        const lookalikes = [tool("orders_find_all"), tool("x".repeat(64))];
        const { messages } = await playCleanly([[call("a", name)], "Done."], box(...lookalikes));
        expect(said(resultsIn(messages)[0])).toBe(`Error: Unknown tool name: ${name}`);
        for (const { run } of lookalikes) expect(run).not.toHaveBeenCalled();
      },
    );

    test("input is checked and converted for the tool, and the history keeps what the model sent", async () => {
      const inputSchema = {
        type: "object",
        properties: { ids: { type: "array" }, limit: { type: "integer" } },
      };
      const list = tool("list", (input) => input.ids.push(3), { inputSchema });
      const { messages } = await playCleanly(
        [[call("a", "list", { limit: "many" })], [call("b", "list", { ids: "[1,2]", limit: "5" })], "Done."],
        box(list),
      );
      expect(said(resultsIn(messages)[0])).toContain("/limit: must be integer");
      expect(list.run.mock.calls.map(([input]) => input)).toEqual([{ ids: [1, 2, 3], limit: 5 }]);
      expect(callsIn(messages)[1].input).toEqual({ ids: "[1,2]", limit: "5" });
    });

    test("calls that share an id, in one turn or across turns, each run and get their own", async () => {
      const script = [
        [call("x", "t", { n: 1 }), call("x", "t", { n: 2 })],
        [call("x", "t", { n: 3 }), call("bad id!".repeat(20), "t", { n: 4 })],
        "Done.",
      ];
      const { messages } = await playCleanly(script, box(tool("t", ({ n }) => n)));
      expect(new Set(callsIn(messages).map(({ toolUseId }) => toolUseId)).size).toBe(4);
      expect(resultsIn(messages).map(said)).toEqual(["1", "2", "3", "4"]);
    });

    test("the blocks decide, not the stop reason", async () => {
      const t = tool("t");
      const { result } = await playCleanly(
        [
          { content: [call("a", "t")], stopReason: "end_turn" },
          { content: "Done.", stopReason: "tool_use" },
        ],
        box(t),
      );
      expect(t.run).toHaveBeenCalledTimes(1);
      expect(result.status).toBe("done");
      expect(result.messages.at(-1)).toEqual(assistant("Done."));
    });

    test.each(["max_tokens", "model_context_window_exceeded"])(
      "under %s a call that parses does not run",
      async (stopReason) => {
        const t = tool("t", undefined, { needsApproval: true });
        const { result } = await playCleanly(
          [{ content: [{ text: "Half" }, call("a", "t")], stopReason }],
          box(t),
        );
        expect(t.run).not.toHaveBeenCalled();
        expect(result).toMatchObject({ status: "max_tokens", partialText: "Half" });
        expect(result).not.toHaveProperty("text");
        expect(said(resultsIn(result.messages)[0])).toMatch(/did not run/);
      },
    );

    test("a call of type tool_use runs, and its type is not sent back", async () => {
      const { requests } = await playCleanly(
        [[{ toolUse: { ...call("a", "t").toolUse, type: "tool_use" } }], "Done."],
        box(tool("t")),
      );
      expect(requests[1].messages.slice(1)).toEqual([assistant(call("a", "t")), user(result("a", '"ok"'))]);
    });

    test("Bedrock's own call is replayed with its result, and only the client's is answered", async () => {
      const turn = [
        {
          toolUse: {
            toolUseId: "s",
            name: "nova_code_interpreter",
            input: { snippet: "1+1" },
            type: "server_tool_use",
          },
        },
        {
          toolResult: {
            toolUseId: "s",
            content: [{ json: { stdOut: "2" } }],
            status: "success",
            type: "nova_code_interpreter_result",
          },
        },
        call("a", "t"),
      ];
      const systemTool = { systemTool: { name: "nova_code_interpreter" } };
      const { requests } = await playCleanly([turn, "Done."], {
        ...box(tool("t")),
        modelId: NOVA,
        toolConfig: { tools: [systemTool] },
      });
      expect(requests[1].messages.slice(1)).toEqual([assistant(...turn), user(result("a", '"ok"'))]);
      expect(requests[1].toolConfig.tools.at(-1)).toEqual(systemTool);
    });

    const malformed = {
      content: [{ text: "bad" }, call("m", "t")],
      stopReason: "malformed_tool_use",
      usage: { inputTokens: 10, outputTokens: 1 },
    };
    const invalidSequence = {
      error: { name: "ModelErrorException", message: "Model produced invalid sequence as part of ToolUse." },
    };

    test("a malformed reply is asked for again, stays out of the history, and counts in the usage", async () => {
      const t = tool("t");
      const { result } = await playCleanly(
        [malformed, invalidSequence, { content: "Good.", usage: { inputTokens: 10, outputTokens: 2 } }],
        box(t),
      );
      expect(result).toMatchObject({
        messages: [user("Hi."), assistant("Good.")],
        usage: { totalTokens: 23 },
      });
      expect(t.run).not.toHaveBeenCalled();
    });

    test("the third malformed reply is invalid_output", async () => {
      const { error, requests } = await playCleanly(() => malformed, box(tool("t")));
      expect(error).toMatchObject({ code: "invalid_output", usage: { totalTokens: 33 } });
      expect(requests).toHaveLength(3);
    });

    test("calls without end stop after 20 steps, the last one answered", async () => {
      const { result, requests } = await playCleanly(() => [call("a", "t")], box(tool("t")));
      expect(result).toMatchObject({ status: "max_steps", steps: 20 });
      expect(requests).toHaveLength(20);
      expect(resultsIn(result.messages)).toHaveLength(20);
    });

    test.each([
      [100, "success"],
      [101, "error"],
    ])("input %i levels deep is a %s", async (levels, status) => {
      const input = JSON.parse('{"a":'.repeat(levels) + "1" + "}".repeat(levels));
      const { messages } = await playCleanly([[call("a", "t", input)], "Done."], box(tool("t")));
      expect(resultsIn(messages)[0].status).toBe(status);
      expect(callsIn(messages)[0].input).toEqual(status === "error" ? {} : input);
    });

    test.each(["tool_use", "max_tokens"])(
      "input that stops midway does not run under %s",
      async (stopReason) => {
        const t = tool("t");
        const { messages } = await playCleanly(
          [{ content: [call("a", "t", '{"path":"/tmp/a')], stopReason }, "Done."],
          box(t),
        );
        expect(t.run).not.toHaveBeenCalled();
        expect(callsIn(messages)[0].input).toEqual({});
        expect(resultsIn(messages)[0].status).toBe("error");
      },
    );

    test("document names stay distinct, and the same, in later requests", async () => {
      const docs = tool("docs", () => toolContent([document("Q3 résumé.pdf"), document("Q3 résumé.pdf")]));
      const { requests } = await playCleanly([[call("a", "docs")], [call("b", "docs")], "Done."], {
        ...box(docs),
        cache: false,
      });
      expect(requests[2].messages.slice(0, 3)).toEqual(requests[1].messages);
    });

    test("B: what tools return or throw is accepted, whatever it is", async () => {
      const outputs = [
        () => undefined,
        () => "",
        () => 1n,
        () => toolContent([]),
        () => "\ud800",
        () => Promise.reject(null),
        () => Promise.reject(new Error(" ")),
        never,
      ];
      const toolbox = createToolbox([tool("t", ({ n }) => outputs[n]())], { timeoutMs: 50 });
      const { messages } = await playCleanly([outputs.map((_, n) => call(`c${n}`, "t", { n })), "Done."], {
        toolbox,
      });
      expect(resultsIn(messages).filter(({ status }) => status === "success")).toHaveLength(5);
    });
  });

  describe("histories", () => {
    test("blank text beside a call is not sent back", async () => {
      const { requests } = await playCleanly(
        [[{ text: "" }, { text: "\n\n" }, call("a", "t")], "Done."],
        box(tool("t")),
      );
      expect(requests[1].messages[1]).toEqual(assistant(call("a", "t")));
    });

    test("an empty reply is done, and no empty message is sent after it", async () => {
      const first = await playCleanly([[]]);
      expect(first.result).toMatchObject({ status: "done", text: "" });
      const { requests } = await playCleanly(["Yes."], { messages: first.messages, prompt: "Hello?" });
      expect(requests[0].messages).toEqual([user("Hi.", "Hello?")]);
    });

    test("signed and redacted reasoning goes back exactly, in place", async () => {
      const turn = [
        thought("Hm.", "sig1"),
        { text: "So." },
        thought("", "sig2"),
        { reasoningContent: { redactedContent: Uint8Array.of(0, 255, 3) } },
        call("a", "t"),
      ];
      const { requests } = await playCleanly([turn, [thought("More.", "sig3"), call("b", "t")], "Done."], {
        ...box(tool("t")),
        modelId: NEWEST_CLAUDE,
      });
      expect(requests[2].messages[1]).toEqual(assistant(...turn));
    });

    test("a history passed in is repaired, its open calls do not run, and onEvent says so", async () => {
      const t = tool("t");
      const messages = [
        user("Hi."),
        assistant(call("a", "t"), call("b", "t")),
        user(result("a", "1")),
        user(result("b", "2")),
        assistant(call("c", "t")),
      ];
      const { requests, eventsOf } = await playCleanly(["Done."], {
        ...box(t),
        messages: frozen(messages),
        prompt: "Stop.",
      });
      expect(t.run).not.toHaveBeenCalled();
      expect(requests[0].messages[2]).toEqual(user(result("a", "1"), result("b", "2")));
      expect(requests[0].messages[4]).toEqual(
        user(result("c", expect.stringMatching(/^Error/), "error"), "Stop."),
      );
      expect(eventsOf("repair").flatMap(({ repairs }) => repairs)).toEqual([
        { index: 3, description: "joined two turns of one role" },
        { index: 4, description: "closed a call that had no result" },
      ]);
    });

    test("stray results, odd JSON and flattened bytes are accepted", async () => {
      const stored = [
        user("Hi.", image()),
        assistant(call("a", "t")),
        user({ toolResult: { toolUseId: "a", content: [{ json: [1, 2] }] } }, result("z", "stray")),
      ];
      const { requests } = await playCleanly(["Done."], {
        ...box(tool("t")),
        messages: JSON.parse(JSON.stringify(stored)),
        cache: false,
      });
      expect(requests[0].messages[0]).toEqual(user("Hi.", image()));
      expect(JSON.stringify(requests[0].messages[2])).toMatch(/\[1,2\].*stray/);
    });

    test("with no toolbox, the model still sees what the tools said, and the history keeps its blocks", async () => {
      const messages = [user("Hi."), assistant(call("a", "weather")), user(result("a", "sunny"))];
      const played = await playCleanly(["Done."], { messages });
      expect(played.requests[0].toolConfig).toBeUndefined();
      expect(JSON.stringify(played.requests[0].messages)).toMatch(/weather.*sunny/);
      expect(resultsIn(played.messages)).toHaveLength(1);
    });

    test("past five documents, the oldest become notes in the request only", async () => {
      const messages = [1, 2, 3, 4, 5].flatMap((n) => [user("Read.", document(`d${n}`)), assistant("Read.")]);
      const played = await play(run, ["Done."], { messages, prompt: [document("d6")] });
      expect(played.refusals).toEqual([]);
      expect(played.requests[0].messages[0].content[1].text).toMatch(/"d1" is left out/);
      expect(played.messages[0]).toEqual(messages[0]);
    });

    test.each([[""], [" \n"], [[]], [[{ text: "" }]], [null], [undefined]])(
      "the prompt %p is refused with nothing sent",
      async (prompt) => {
        const { error, requests } = await play(run, [], { prompt });
        expect(error.code).toBe("invalid_request");
        expect(requests).toEqual([]);
      },
    );

    test.each([
      [
        { role: "assistant", content: [{ type: "tool_use", id: "a", name: "t", input: {} }] },
        /messages\[1\]\.content\[0\].*tool_use/,
      ],
      [{ role: "tool", content: "1" }, /messages\[1\].*role "tool"/],
      [{ role: "assistant", content: null, tool_calls: [] }, /messages\[1\].*tool_calls/],
    ])("another API's shape is refused by index and cause (%#)", async (foreign, message) => {
      const messages = [{ role: "user", content: "hi" }, foreign];
      const { error, requests } = await play(run, [], { messages });
      expect(error).toMatchObject({
        code: "invalid_request",
        message: expect.stringMatching(message),
        messages,
      });
      expect(requests).toEqual([]);
    });

    test("string content is text", async () => {
      const { requests } = await playCleanly(["Done."], {
        messages: [{ role: "user", content: "hi" }],
        prompt: undefined,
      });
      expect(requests[0].messages).toEqual([user("hi")]);
    });

    test.each([[{ prompt: "Bad." }], [{ prompt: undefined, tail: [user("Bad.")] }]])(
      "a blocked exchange is not kept (%#)",
      async ({ prompt, tail = [] }) => {
        const earlier = [user("Hi."), assistant("Hello.")];
        const { result } = await playCleanly([{ content: "Sorry.", stopReason: "guardrail_intervened" }], {
          messages: [...earlier, ...tail],
          prompt,
        });
        expect(result).toMatchObject({ status: "blocked", text: "Sorry.", messages: earlier });
      },
    );

    test("a block after tools have run keeps their results, and runs no more", async () => {
      const t = tool("t");
      const { result } = await playCleanly(
        [[call("a", "t")], { content: [call("b", "t")], stopReason: "content_filtered" }],
        box(t),
      );
      expect(result.status).toBe("blocked");
      expect(resultsIn(result.messages).map(({ status }) => status)).toEqual(["success", "error"]);
    });

    test("a prompt whose content Bedrock refuses is not in the error's messages", async () => {
      const earlier = [user("Hi."), assistant("Hello.")];
      const { error } = await play(run, [], {
        messages: earlier,
        prompt: [{ text: "See." }, image(4_000_000)],
      });
      expect(error).toMatchObject({ code: "invalid_request", messages: earlier });
    });
  });

  describe("options", () => {
    test("Converse's fields pass through, the context does not, and toolChoice binds the first step", async () => {
      const fields = {
        inferenceConfig: { maxTokens: 9 },
        requestMetadata: { a: "b" },
        additionalModelRequestFields: { top_k: 1 },
        guardrailConfig: { guardrailIdentifier: "g", guardrailVersion: "1" },
        serviceTier: { type: "flex" },
      };
      const t = tool("t");
      const options = {
        ...box(t),
        ...fields,
        system: "Be brief.",
        context: { secret: "s3cr3t" },
        toolConfig: { toolChoice: { any: {} } },
      };
      const { requests } = await playCleanly([[call("a", "t")], "Done."], options);
      for (const request of requests)
        expect(request).toMatchObject({ ...fields, system: [{ text: "Be brief." }] });
      expect(requests.map(({ toolConfig }) => toolConfig.toolChoice)).toEqual([{ any: {} }, undefined]);
      expect(t.run.mock.calls[0][1].context).toBe(options.context);
      expect(JSON.stringify(requests)).not.toContain("s3cr3t");
    });

    test("usage is summed, cache tokens included, and no step starts beyond tokenBudget", async () => {
      const usage = { inputTokens: 1, outputTokens: 2, cacheReadInputTokens: 3, cacheWriteInputTokens: 4 };
      const { result } = await playCleanly(() => ({ content: [call("a", "t")], usage }), {
        ...box(tool("t")),
        tokenBudget: 15,
      });
      expect(result).toMatchObject({ status: "token_budget", steps: 2 });
      expect(result.usage).toEqual({
        inputTokens: 2,
        outputTokens: 4,
        cacheReadInputTokens: 6,
        cacheWriteInputTokens: 8,
        totalTokens: 20,
      });
    });

    test("events come in order, and an observer can neither break the run nor change a call", async () => {
      const [types, t] = [[], tool("t")];
      const onEvent = (event) => {
        if (!event.delta) types.push(event.type);
        if (event.input) event.input.n = 2;
        for (const message of event.messages ?? []) message.content.length = 0;
        if (event.content) event.content[0].text = "changed";
        if (types.length % 2) throw new Error("observer");
        return Promise.reject(new Error("observer"));
      };
      const { messages } = await playCleanly([[call("a", "t", { n: 1 })], "Done."], { ...box(t), onEvent });
      expect(resultsIn(messages).map(said)).toEqual(['"ok"']);
      expect(types).toEqual(["step_start", "tool_call", "tool_result", "step", "step_start", "step", "end"]);
      expect([t.run.mock.calls[0][0], callsIn(messages)[0].input]).toEqual([{ n: 1 }, { n: 1 }]);
    });

    test("middleware wraps the run, each model call and each tool call, the first outermost", async () => {
      const log = [];
      const layer = (name) => ({
        run: (options, next) => (log.push(`${name} run`), next({ ...options, system: name })),
        model: (request, next) => (log.push(`${name} model ${request.system[0].text}`), next(request)),
        tool: (call, next) => (
          log.push(`${name} tool ${call.step}.${call.index}`),
          next({ ...call, input: { n: call.input.n + 1 } })
        ),
      });
      const { messages } = await playCleanly(
        [{ error: "InternalServerException" }, [call("a", "t", { n: 0 })]],
        { ...box(tool("t", ({ n }) => n)), maxSteps: 1, middleware: [layer("A"), layer("B")] },
      );
      expect(log).toEqual(["A run", "B run", "A model B", "B model B", "A tool 1.0", "B tool 1.0"]);
      expect(said(resultsIn(messages)[0])).toBe("2");
    });

    test.each([
      [() => Promise.reject(new Error("denied")), /did not run: denied/],
      [async (call, next) => (await next(call), JSON.parse("{")), /did run/],
    ])("a tool hook that throws tells the model whether the tool ran (%#)", async (hook, text) => {
      const { messages } = await playCleanly([[call("a", "t")], "Done."], {
        ...box(tool("t")),
        middleware: [{ tool: hook }],
      });
      expect(said(resultsIn(messages)[0])).toMatch(text);
    });

    test.each(["run", "model"])("a %s hook that throws is internal, and loses no work", async (kind) => {
      const hook = async (given, next) => {
        const outcome = await next(given);
        if (outcome.stopReason === "end_turn") throw new Error("hook");
        return outcome;
      };
      const { error } = await playCleanly([[call("a", "t")], "Done."], {
        ...box(tool("t")),
        middleware: [{ [kind]: hook }],
      });
      expect(error).toMatchObject({ code: "internal", cause: { message: "hook" } });
      expect(resultsIn(error.messages)).toHaveLength(1);
    });

    test("a schema that will not compile fails the run, and is no result for the model", async () => {
      const { error } = await playCleanly(
        [[call("a", "bad")]],
        box(tool("bad", undefined, { inputSchema: { type: "object", required: "id" } })),
      );
      expect(error).toMatchObject({
        code: "invalid_request",
        message: expect.stringContaining('"bad"'),
        messages: [user("Hi.")],
      });
    });

    test.each([
      [{ modelId: undefined }],
      [{ maxSteps: NaN }],
      [{ modelFamily: "Claude" }],
      [{ deadline: 5000 }],
      [{ conversationId: "c" }],
      [{ tools: [] }],
      [{ decisions: { a: { approved: "false" } } }],
    ])("the options %j are refused with nothing sent", async (options) => {
      const { error, requests } = await play(run, [], options);
      expect(error.code).toBe("invalid_request");
      expect(requests).toEqual([]);
    });

    test("logging an error prints no conversation", async () => {
      const { error } = await play(run, () => ({ error: "InternalServerException" }), {
        prompt: "my diagnosis",
      });
      expect(error).toBeInstanceOf(ConversationError);
      expect(error.messages).toEqual([user("my diagnosis")]);
      expect(inspect(error, { depth: null }) + JSON.stringify(error)).not.toContain("diagnosis");
    });

    test("an abort keeps the finished result, and says that the running call's outcome is unknown", async () => {
      const controller = new AbortController();
      const options = box(
        tool("quick"),
        tool("hangs", () => delay(5).then(() => (controller.abort(), never()))),
      );
      const { error } = await playCleanly([[call("a", "quick"), call("b", "hangs")]], {
        ...options,
        signal: controller.signal,
        maxSteps: 1,
      });
      expect(error.code).toBe("aborted");
      expect(resultsIn(error.messages).map(said)).toEqual([
        '"ok"',
        expect.stringMatching(/outcome is unknown/),
      ]);
    });

    test("a signal that is aborted already sends nothing", async () => {
      const { error, requests } = await playCleanly([], { signal: AbortSignal.abort("why") });
      expect(error).toMatchObject({ code: "aborted", cause: "why" });
      expect(requests).toEqual([]);
    });
  });
});
