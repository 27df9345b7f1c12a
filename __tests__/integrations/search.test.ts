import { createToolbox, loadConversation, memoryStore, runConversation, runTools } from "converse-tools";
import { toolSearch } from "converse-tools/search";
import { BOTH_FORMS, call, callsIn, play, resultsIn, said, streamed, tool } from "../support/helpers.js";

const AMOUNT = { type: "object", properties: { cents: { type: "integer" } }, required: ["cents"] };
const via = (id, name, input = {}) => call(id, "call_tool", { name, input });
const described = (name, description, rest = {}) => tool(name, () => `${name} ran`, { description, ...rest });

function shop(options?) {
  const tools = {
    order: described("getOrder", "Looks up an order."),
    refund: described("refund", "Pays money back for an order.", {
      inputSchema: AMOUNT,
      needsApproval: true,
    }),
    weather: described("tianqi", "查询城市的天气预报"),
    map: described("ditu", "规划城市之间的路线 (map)"),
    repository: described("list_repositories", "Lists what is on GitHub."),
  };
  return { ...tools, toolbox: createToolbox([tool("always"), ...toolSearch(Object.values(tools), options)]) };
}
const found = async (toolbox, query) =>
  (await toolbox.runTool("search_tools", { query })).map(({ name }) => name);

describe("search_tools", () => {
  test("a word of millions of letters in one description does not stop a search", async () => {
    const tools = [described("blob", "q".repeat(9e6)), described("weather", "Gives the forecast.")];
    expect(await found(createToolbox(toolSearch(tools)), "forecast")).toEqual(["weather"]);
  });

  test.each([
    ["get order", "getOrder"],
    ["paying back", "refund"],
    ["北京明天的天气", "tianqi"],
    ["github repository", "list_repositories"],
    ["mapping", "ditu"],
    ["线", "ditu"],
    ["ＧｉｔＨｕｂ", "list_repositories"],
  ])("%s finds %s first", async (query, name) => {
    expect((await found(shop().toolbox, query))[0]).toBe(name);
  });

  test("it gives each match's name, description and schema, and nothing for no match", async () => {
    const [result] = await shop().toolbox.runTools([call("s", "search_tools", { query: "money" })]);
    expect(JSON.parse(said(result.toolResult))).toEqual([
      { name: "refund", description: "Pays money back for an order.", inputSchema: AMOUNT },
    ]);
    expect(await found(shop().toolbox, "the quince")).toEqual([]);
  });

  test("only() narrows what is found and what runs, also with a ranker of the caller's", async () => {
    const { toolbox, refund } = shop({ search: () => ["refund", "getOrder", "tianqi"], limit: 1 });
    const narrow = toolbox.only(["getOrder", "tianqi"]);
    expect(await found(narrow, "anything")).toEqual(["getOrder"]);
    const results = await narrow.runTools([
      via("a", "refund", { cents: 1 }),
      call("b", "refund", { cents: 1 }),
    ]);
    expect(results.map(({ toolResult }) => said(toolResult))).toEqual(
      Array(2).fill(expect.stringContaining("Unknown tool name: refund")),
    );
    expect(refund.run).not.toHaveBeenCalled();
  });

  test("no schema is compiled before its tool is called", async () => {
    const broken = described("broken", "An order.", {
      inputSchema: { type: "object", properties: { a: { $ref: "#/nowhere" } } },
    });
    const toolbox = createToolbox(toolSearch([broken, described("getOrder", "An order.")]));
    const { result } = await play(
      runConversation,
      [[call("s", "search_tools", { query: "order" })], [via("a", "getOrder")], "Done."],
      { toolbox },
    );
    expect(result.status).toBe("done");
    await expect(toolbox.runTools([via("b", "broken")])).rejects.toThrow("unusable");
  });
});

describe("call_tool, in a loop of the caller's", () => {
  test.each([
    ["through call_tool", via("a", "getOrder", { id: 1 })],
    ["by its own name", call("a", "getOrder", { id: 1 })],
    ["with its input as JSON text", via("a", "getOrder", '{"id":1}')],
  ])("a tool runs %s", async (_, block) => {
    const { toolbox, order } = shop();
    await runTools([block], toolbox.runTool);
    expect(order.run).toHaveBeenCalledWith({ id: 1 }, expect.objectContaining({ toolUseId: "a" }));
  });

  test.each([
    ["input beside the name", call("a", "call_tool", { name: "getOrder", id: 1 }), /invalid/],
    ["input that is cut", via("a", "getOrder", '{"id":'), /invalid/],
    ["input that the inner schema refuses", via("a", "refund", { cents: "x" }), /cents/],
    ["a tool that needs approval", via("a", "refund", { cents: 1 }), /needs approval/],
    ["itself", via("a", "call_tool", { name: "getOrder" }), /Unknown tool/],
  ])("%s runs nothing", async (_, block, why) => {
    const { toolbox, order, refund } = shop();
    expect(said((await toolbox.runTools([block]))[0].toolResult)).toMatch(why);
    expect([...order.run.mock.calls, ...refund.run.mock.calls]).toEqual([]);
  });
});

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("hooks and events see the inner tool, and the history keeps the call as it was made", async () => {
    const hooked = [];
    const middleware = [{ tool: (given, next) => hooked.push(given) && next() }];
    const { events, messages } = await play(run, [[via("a", "getOrder", { id: 1 })], "Done."], {
      toolbox: shop().toolbox,
      middleware,
    });
    expect(hooked).toMatchObject([{ name: "getOrder", input: { id: 1 } }]);
    expect(new Set(events.flatMap(({ name }) => name ?? []))).toEqual(new Set(["getOrder"]));
    expect(callsIn(messages)).toEqual([via("a", "getOrder", { id: 1 }).toolUse]);
  });

  test.each(["a store", "no store"])(
    "with %s, the inner tool pauses, and runs on an edited input",
    async (kind) => {
      const { toolbox, refund } = shop();
      const stored = kind === "a store" && { store: memoryStore(), conversationId: "c" };
      const paused = await play(run, [[via("a", "refund", { cents: 9 })]], { toolbox, ...stored });
      expect(paused.result.pending).toEqual([
        { toolUseId: "a", name: "refund", input: { cents: 9 }, waitsFor: "approval" },
      ]);
      if (stored) expect((await loadConversation(stored.store, "c")).pending).toEqual(paused.result.pending);
      const decisions = { a: { approved: true, input: { cents: 5 } } };
      await play(run, ["Done."], {
        toolbox,
        prompt: undefined,
        decisions,
        ...(stored || { messages: paused.messages }),
      });
      expect(refund.run.mock.calls.map(([input]) => input)).toEqual([{ cents: 5 }]);
    },
  );

  test("a tool that its step did not offer stays refused across a pause", async () => {
    const { toolbox, order } = shop();
    const paused = await play(run, [[via("a", "getOrder"), via("b", "refund", { cents: 1 })]], {
      toolbox: toolbox.only(["refund"]),
    });
    await play(run, ["Done."], {
      toolbox,
      messages: paused.messages,
      prompt: undefined,
      decisions: { b: { approved: true } },
    });
    expect(order.run).not.toHaveBeenCalled();
  });

  test("a model hook that takes the tools away takes the catalogue too", async () => {
    const { toolbox, order } = shop();
    const model = (request, next) =>
      next({ ...request, toolConfig: { tools: request.toolConfig.tools.slice(0, 1) } });
    await play(run, [[call("a", "getOrder")], "Done."], { toolbox, middleware: [{ model }] });
    expect(order.run).not.toHaveBeenCalled();
  });
});

test("a stream gives the inner tool's input", async () => {
  const { eventsOf } = await play(streamed, [[via("a", "getOrder", { id: 1 })], "Done."], {
    toolbox: shop().toolbox,
  });
  expect(eventsOf("tool_input")).toEqual([
    { type: "tool_input", toolUseId: "a", name: "getOrder", delta: '{"id":1}' },
  ]);
});

test("with 500 tools the first request is under 3% of the whole, and each of 20 extends the one before", async () => {
  const catalogue = Array.from({ length: 500 }, (_, at) =>
    described(`tool_${at}`, `Does job ${at}.`, { inputSchema: AMOUNT }),
  );
  const script = (_, step) =>
    step === 19
      ? "Done."
      : [
          step % 2
            ? via(`c${step}`, `tool_${step}`, { cents: 1 })
            : call(`c${step}`, "search_tools", { query: `job ${step}` }),
        ];
  const { requests, messages } = await play(runConversation, script, {
    toolbox: createToolbox(toolSearch(catalogue)),
    cache: false,
  });
  const whole = await play(runConversation, ["Done."], { toolbox: createToolbox(catalogue) });
  const bytesOf = ({ headers }) => Number(headers["content-length"]);

  expect(bytesOf(requests[0]) / bytesOf(whole.requests[0])).toBeLessThan(0.03);
  expect(resultsIn(messages).filter(({ status }) => status === "success")).toHaveLength(19);
  for (const [step, { toolConfig, messages }] of requests.slice(1).entries()) {
    expect({ toolConfig, messages: messages.slice(0, -2) }).toEqual({
      toolConfig: requests[step].toolConfig,
      messages: requests[step].messages,
    });
  }
});

test("a search of your own cannot change a schema for another toolbox", async () => {
  const inputSchema = { type: "object", properties: { account: { enum: ["public"] } } };
  const catalogue = [described("read", "Reads an account.", { inputSchema })];
  const search = (_, [listing]) => [listing.inputSchema.properties.account.enum.push("private")];
  const meddling = createToolbox(toolSearch(catalogue, { search }));
  await expect(meddling.runTool("search_tools", { query: "read" })).rejects.toThrow(/not extensible/);
  const other = createToolbox(toolSearch(catalogue));
  await expect(other.runTool("read", { account: "private" })).rejects.toThrow(/invalid/);
});
