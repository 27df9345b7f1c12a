import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createToolbox, runConversation } from "converse-tools";
import { mcpTools } from "converse-tools/mcp";
import { afterTest, call, gate, never, play, resultsIn, said } from "../support/helpers.js";
import { connectMcp, startMcpServer } from "../support/mcp.js";

const listed = (name, inputSchema = { type: "object" }) => ({
  name,
  inputSchema,
  annotations: { readOnlyHint: true },
});

/** A server that lists two tools a page. */
async function serve(tools, onCall = ({ params }) => ({ content: [{ type: "text", text: params.name }] })) {
  const server = new Server({ name: "test", version: "1.0.0" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const from = Number(params?.cursor ?? 0);
    return {
      tools: tools.slice(from, from + 2),
      nextCursor: from + 2 < tools.length ? `${from + 2}` : undefined,
    };
  });
  server.setRequestHandler(CallToolRequestSchema, onCall);
  const [near, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  return connectMcp(near);
}

test("server-everything: every tool is usable, and text, images, resources and structured content arrive", async () => {
  const client = await startMcpServer("everything");
  const onSkip = jest.fn();
  const tools = await mcpTools(client, { onSkip });
  expect([tools.length, onSkip.mock.calls]).toEqual([(await client.listTools()).tools.length, []]);
  const turn = [
    call("a", "get-sum", { a: 1, b: "2" }),
    call("b", "get-tiny-image"),
    call("c", "get-resource-reference", { resourceType: "Blob" }),
    call("d", "get-structured-content", { location: "Chicago" }),
  ];
  const { messages, refusals } = await play(runConversation, [turn, "Done."], {
    toolbox: createToolbox(tools),
  });
  const [sum, picture, resource, structured] = resultsIn(messages);
  expect(refusals).toEqual([]);
  expect(said(sum)).toMatch(/is 3/);
  expect(
    Buffer.from(picture.content.find((block) => block.image).image.source.bytes).toString("latin1", 1, 4),
  ).toBe("PNG");
  expect(said(resource)).toMatch(/base64 blob/);
  expect(structured.content.map(({ text }) => JSON.parse(text))).toEqual([
    expect.objectContaining({ temperature: expect.any(Number) }),
  ]);
});

test("server-filesystem: a destructive tool waits for approval, and isError is an error result", async () => {
  const folder = mkdtempSync(join(tmpdir(), "mcp-"));
  afterTest(() => rmSync(folder, { recursive: true }));
  const toolbox = createToolbox(
    await mcpTools(await startMcpServer("filesystem", folder), {
      prefix: "fs_",
      filter: ({ name }) => name.endsWith("_file"),
    }),
  );
  const path = join(folder, "a.txt");
  const paused = await play(
    runConversation,
    [[call("r", "fs_read_text_file", { path })], [call("w", "fs_write_file", { path, content: "é" })]],
    { toolbox },
  );
  expect(resultsIn(paused.messages)).toMatchObject([
    { status: "error", content: [{ text: expect.stringContaining("ENOENT") }] },
  ]);
  expect([
    paused.result.status,
    existsSync(path),
    toolbox.toolConfig.tools.some(({ toolSpec }) => toolSpec.name === "fs_list_directory"),
  ]).toEqual(["needs_approval", false, false]);
  await play(runConversation, ["Done."], {
    toolbox,
    messages: paused.messages,
    decisions: { w: { approved: true } },
  });
  expect(readFileSync(path, "utf8")).toBe("é");
});

test("names that Bedrock refuses get aliases that reach the right tool, whatever else is listed", async () => {
  const names = ["a.b", "a_b", "a/b", "x".repeat(70) + "1", "x".repeat(70) + "2"];
  const tools = await mcpTools(await serve(names.map((name) => listed(name))));
  const results = await createToolbox(tools).runTools(tools.map(({ name }, n) => call(`c${n}`, name)));
  expect(results.map(({ toolResult }) => said(toolResult))).toEqual(names);
  expect((await mcpTools(await serve([listed("a/b")])))[0].name).toBe(tools[2].name);
});

test("a tool with an unusable schema is skipped and reported, and the others work", async () => {
  const onSkip = jest.fn();
  const server = await serve([
    listed("list", { type: "array" }),
    listed("good"),
    listed("lost", { type: "object", properties: { a: { $ref: "#/nowhere" } } }),
    listed("good"),
  ]);
  expect((await mcpTools(server, { onSkip })).map(({ name }) => name)).toEqual(["good"]);
  expect(onSkip.mock.calls.map(([name]) => name)).toEqual(["list", "lost", "good"]);
});

test("structured content alone, a PDF and audio each reach the model in a form that it takes", async () => {
  const content = [
    { type: "resource", resource: { uri: "file:///Q3.pdf", mimeType: "application/pdf", blob: "AQI=" } },
    { type: "audio", mimeType: "audio/wav", data: "AQI=" },
  ];
  const tools = await mcpTools(await serve([listed("t")], () => ({ content, structuredContent: { n: 1 } })));
  const [{ toolResult }] = await createToolbox(tools).runTools([call("a", "t")]);
  expect(toolResult.content).toMatchObject([
    { document: { name: "Q3 pdf", format: "pdf" } },
    { text: expect.stringContaining("audio/wav") },
    { text: '{"n":1}' },
  ]);
});

test("cancellation reaches the server", async () => {
  const [controller, cancelled] = [new AbortController(), gate()];
  const server = await serve([listed("t")], (_, { signal }) => {
    signal.addEventListener("abort", () => cancelled.open("cancelled"));
    controller.abort();
    return never();
  });
  await createToolbox(await mcpTools(server)).runTools([call("a", "t")], { signal: controller.signal });
  expect(await cancelled.opened).toBe("cancelled");
});

test("if the connection closes during a call, its outcome is unknown", async () => {
  const client = await serve([listed("t")], () => (void client.close(), never()));
  const [{ toolResult }] = await createToolbox(await mcpTools(client)).runTools([call("a", "t")]);
  expect(said(toolResult)).toMatch(/outcome is unknown/);
});

test.each([
  [undefined, true],
  [{}, true],
  [{ readOnlyHint: false }, true],
  [{ destructiveHint: true }, true],
  [{ destructiveHint: false }, false],
  [{ readOnlyHint: true }, false],
  [{ readOnlyHint: true, destructiveHint: true }, false],
])("with the annotations %j, needsApproval is %j", async (annotations, expected) => {
  const [tool] = await mcpTools(await serve([{ ...listed("t"), annotations }]));
  expect(tool.needsApproval).toBe(expected);
});

test("without onSkip, a skipped tool gives a process warning with its name and the cause", async () => {
  const emitWarning = jest.spyOn(process, "emitWarning").mockImplementation(() => {});
  afterTest(() => emitWarning.mockRestore());
  await mcpTools(await serve([listed("twin"), listed("twin")]));
  expect(emitWarning.mock.calls).toEqual([
    [expect.stringMatching(/"twin" is left out: .*twice/), { code: "CONVERSE_TOOLS_MCP_TOOL_SKIPPED" }],
  ]);
});

test("an aborted listing rejects with the signal's reason", async () => {
  const reason = new Error("Stop.");
  await expect(mcpTools(await serve([]), { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
});
