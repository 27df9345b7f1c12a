import { createToolbox, defineTool, toolsFrom } from "converse-tools";
import { BOTH_FORMS, call, NOVA, opaqueArn, play, resultsIn, said, tool } from "../support/helpers.js";

const json = { type: "object", properties: { id: { type: "integer" } }, required: ["id"] };
const toolSpec = { name: "get_order", description: "Finds an order.", inputSchema: { json } };
const toolConfig = { tools: [{ toolSpec }] };

test.each([[toolConfig.tools], [[toolSpec]], [toolConfig]])("createToolbox(%j) names toolsFrom", (given) => {
  expect(() => createToolbox(given)).toThrow(/toolsFrom/);
});

test("toolsFrom refuses specs without their wrapper", () => {
  expect(() => toolsFrom([toolSpec], jest.fn())).toThrow(/toolSpec/);
});

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test.each([[toolConfig], [[{ toolSpec }, { cachePoint: { type: "default" } }]]])(
    "specs and a switch become tools whose input is validated",
    async (given) => {
      const runTool = jest.fn(() => "shipped");
      const script = [[call("a", "get_order", { id: 17 }), call("b", "get_order")], "Done."];
      const toolbox = createToolbox(toolsFrom(given, runTool));
      const { messages, requests } = await play(run, script, { toolbox, context: "ada" });
      expect(requests[0].toolConfig).toEqual(toolConfig);
      expect(runTool.mock.calls).toEqual([
        ["get_order", { id: 17 }, expect.objectContaining({ context: "ada" })],
      ]);
      expect(resultsIn(messages).map(said)).toEqual([
        '"shipped"',
        expect.stringContaining("/id: is required"),
      ]);
    },
  );

  test.each([undefined, createToolbox([tool("other")])])(
    "a spec that nothing can run is refused",
    async (toolbox) => {
      const { error, requests } = await play(run, ["Done."], { toolConfig, toolbox });
      expect(error).toMatchObject({ code: "invalid_request", message: expect.stringContaining("toolsFrom") });
      expect(requests).toEqual([]);
    },
  );

  test("a spec may be run by a tool hook", async () => {
    const answering = { tool: () => ({ toolResult: { content: [{ text: "shipped" }] } }) };
    const script = [[call("a", "get_order", { id: 17 })], "Done."];
    const { messages } = await play(run, script, { toolConfig, middleware: [answering] });
    expect(resultsIn(messages).map(said)).toEqual(["shipped"]);
  });

  describe("one of Anthropic's own tools", () => {
    const inputSchema = {
      type: "object",
      properties: { command: { type: "string" } },
      required: ["command"],
    };
    const bash = defineTool({
      builtIn: { type: "bash_20250124" },
      name: "bash",
      inputSchema,
      run: () => "ok",
    });
    const script = [[call("a", "bash", { command: "ls" }), call("b", "bash")], "Done."];
    const specsIn = ({ toolConfig }) => toolConfig.tools.map(({ toolSpec }) => toolSpec.name);

    test("is declared to Claude in Anthropic's terms, beside the caller's own fields", async () => {
      const toolbox = createToolbox([bash, tool("look")]);
      const { requests, messages } = await play(run, script, {
        toolbox,
        additionalModelRequestFields: { top_k: 5 },
      });
      for (const request of requests) {
        expect(specsIn(request)).toEqual(["look"]);
        expect(request.additionalModelRequestFields).toEqual({
          top_k: 5,
          tools: [{ type: "bash_20250124", name: "bash" }],
        });
      }
      expect(resultsIn(messages).map(({ status }) => status)).toEqual(["success", "error"]);
    });

    test("may be the only tool, and its calls still go back as calls", async () => {
      const { result, requests, refusals } = await play(run, script, { toolbox: createToolbox([bash]) });
      expect([result.text, refusals]).toEqual(["Done.", []]);
      expect(specsIn(requests[1])).not.toContain("bash");
      expect(resultsIn(requests[1].messages)).toHaveLength(2);
    });

    test.each([NOVA, opaqueArn()])("is an ordinary spec for %s", async (modelId) => {
      const { requests } = await play(run, script, { modelId, toolbox: createToolbox([bash]) });
      expect(specsIn(requests[0])).toEqual(["bash"]);
      expect(requests[0].additionalModelRequestFields).toBeUndefined();
    });
  });
});
