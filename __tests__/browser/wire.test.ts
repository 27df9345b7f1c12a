import { createToolbox, memoryStore, runConversation, toolContent } from "converse-tools";
import { resumeChat } from "converse-tools/ai-sdk";
import { call, endpoint, tool } from "../support/helpers.js";
import { BOTH_PROTOCOLS } from "./clients.js";

const QUESTION = { id: "q", role: "user", content: "Go.", parts: [{ type: "text", text: "Go." }] };
const BODY = { id: "c", threadId: "c", runId: "1", messages: [QUESTION] };

describe.each(BOTH_PROTOCOLS)("%s", (_, { chatResponse }) => {
  async function chunksOf(script, tools = [], settings = {}) {
    const { options } = await endpoint(script);
    const chat = {
      store: memoryStore(),
      conversationId: "c",
      toolbox: createToolbox(tools),
      showTools: true,
    };
    const chunks = [];
    for await (const chunk of chatResponse(BODY, { ...options, ...chat, ...settings }).body)
      chunks.push(Buffer.from(chunk).toString());
    return chunks;
  }

  test("frames that are there at once share a chunk", async () => {
    const look = tool("look", (_, { progress }) =>
      Array.from({ length: 100 }, (_, shelf) => progress({ shelf })),
    );
    const chunks = await chunksOf([[call("l", "look")], "Done."], [look]);
    expect(chunks.join("").match(/"shelf"/g)).toHaveLength(100);
    expect(chunks.filter((chunk) => chunk.includes('"shelf"'))).toHaveLength(1);
  });

  test("a result that is nested too deep for JSON.stringify is shown cut", async () => {
    const look = tool("look", () => toolContent([{ text: "[".repeat(20_000) + "]".repeat(20_000) }]));
    const wire = (await chunksOf([[call("l", "look")], "Done."], [look])).join("");
    expect(wire).toMatch(/Too deep[^]*Done\./);
  });

  test("an error in an event that a tool made up does not bring its fields", async () => {
    const json = Object.assign(new Error("It failed."), { headers: { authorization: "SECRET" } });
    const event = {
      type: "tool_result",
      toolUseId: "x",
      name: "get",
      status: "success",
      content: [{ json }],
    };
    const look = tool("look", (_, { progress }) => progress(event));
    const wire = (await chunksOf([[call("l", "look")], "Done."], [look])).join("");
    expect(wire).toContain("It failed.");
    expect(wire).not.toContain("SECRET");
  });

  test("a list of tool names takes one look at the toolbox", async () => {
    const names = Array.from({ length: 50 }, (_, index) => `tool${index}`);
    const toolbox = createToolbox(names.map((name) => tool(name)));
    const only = jest.spyOn(toolbox, "only");
    await chunksOf(["Done."], [], { toolbox, showTools: [...names, "tool0/inner"] });
    expect(only).toHaveBeenCalledTimes(1);
  });
});

test("with no run at work, resumeChat reads only the end of a chat", async () => {
  const { options } = await endpoint(Array.from({ length: 12 }, (_, turn) => `Answer ${turn}.`));
  const store = memoryStore();
  for (let turn = 0; turn < 12; turn++)
    await runConversation({ ...options, store, conversationId: "c", prompt: "Go." });
  const load = jest.spyOn(store, "load");
  expect(await (await resumeChat({ store, conversationId: "c" })).text()).toContain("Answer 11.");
  expect((await Promise.all(load.mock.results.map(({ value }) => value))).flat().length).toBeLessThan(8);
});
