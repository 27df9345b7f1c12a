import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { createToolbox } from "converse-tools";
import { mcpTools } from "converse-tools/mcp";
import { call, gate, said } from "../support/helpers.js";
import { createMcpServer } from "../support/mcp-server.js";
import { connectMcp, listen, overHttp, overStdio, V1, V2, V2_MODERN } from "../support/mcp.js";

const UNKNOWN = /outcome is unknown/;
const listed = (name, properties = {}) => ({ name, inputSchema: { type: "object", properties } });
const names = (tools) => tools.map(({ name }) => name);

/** Its timeout is longer than a test's, so a call that hangs fails the test. */
async function toolboxOf(client) {
  return createToolbox(await mcpTools(client, { needsApproval: false }), { timeoutMs: 600_000 });
}

async function run(toolbox, name = "echo", input = {}) {
  const [{ toolResult }] = await toolbox.runTools([call("a", name, input)]);
  return toolResult;
}

const answer = (id, result) =>
  JSON.stringify({
    jsonrpc: "2.0",
    id,
    result: { resultType: "complete", ttlMs: 0, cacheScope: "private", ...result },
  });

const sessionNotFound = (id) =>
  JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32001, message: "Session not found" } });

function answering(resultFor) {
  return ({ message, response }) =>
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(answer(message.id, resultFor(message.params)));
}

/** Without keep-alive, `fetch` takes a reset for the stream's end. */
const openStream = (response) =>
  response.writeHead(200, { "content-type": "text/event-stream", connection: "keep-alive" });

function resettingAfter(text) {
  return ({ response }) => openStream(response).write(text, () => setTimeout(() => response.destroy(), 20));
}

describe.each([V1, V2, V2_MODERN])("$title", (sdk) => {
  const runWith = async (override, others = {}) =>
    run(await toolboxOf(await overHttp(sdk, { "tools/call": override, ...others })));

  describe.each([
    ["stdio", overStdio],
    ["HTTP", overHttp],
  ])("over %s", (_, connect) => {
    test("the server gets what the model wrote, without the schema's defaults", async () => {
      const result = await run(await toolboxOf(await connect(sdk)), "echo", { text: "Hi." });
      expect(JSON.parse(said(result))).toEqual({ text: "Hi." });
    });

    test("a server's error -32000 is an error result with its text", async () => {
      const result = await run(await toolboxOf(await connect(sdk)), "quota");
      expect(result).toMatchObject({
        status: "error",
        content: [{ text: expect.stringMatching(/Quota exceeded$/) }],
      });
    });
  });

  test("if a stdio server exits during a call, the outcome is unknown", async () => {
    expect(said(await run(await toolboxOf(await overStdio(sdk)), "exit"))).toMatch(UNKNOWN);
  });

  test("a call on a closed client did not run", async () => {
    const client = await overHttp(sdk);
    const toolbox = await toolboxOf(client);
    await client.close();
    expect(said(await run(toolbox))).toMatch(/did not run/);
  });

  test("a call whose connection is refused did not run", async () => {
    const client = await overHttp(sdk);
    const toolbox = await toolboxOf(client);
    await client.closeServer();
    expect(said(await run(toolbox))).toMatch(/did not run/);
  });

  test("a call that is denied access did not run", async () => {
    expect(said(await runWith(({ response }) => response.writeHead(401).end()))).toMatch(/did not run/);
  });

  test.each([
    ["a reset before the response", ({ request }) => request.socket.resetAndDestroy()],
    ["a reset in the middle of a stream", resettingAfter('data: {"jsonrpc":')],
    ["a reset of a stream that then cannot be resumed", resettingAfter("id: 1\ndata: \n\n")],
    ["a stream that ends without an answer", ({ response }) => openStream(response).end()],
    ["an answer that is not JSON-RPC", ({ response }) => openStream(response).end('data: {"result":1}\n\n')],
    ["a gateway's 502", ({ response }) => response.writeHead(502).end("<h1>Bad Gateway</h1>")],
    ["a web page", ({ response }) => response.writeHead(200, { "content-type": "text/html" }).end("<p>")],
    [
      "half a JSON body",
      ({ response }) => response.writeHead(200, { "content-type": "application/json" }).end("{"),
    ],
  ])("after %s, the outcome is unknown", async (_, override) => {
    const GET = ({ request, response }) =>
      response.writeHead(request.headers["last-event-id"] ? 503 : 405).end();
    expect(said(await runWith(override, { GET }))).toMatch(UNKNOWN);
  });

  test("a JSON-RPC error under an HTTP 429 is an error result with its text", async () => {
    const body = JSON.stringify({ jsonrpc: "2.0", id: null, error: { code: -32000, message: "Slow down" } });
    expect(said(await runWith(({ response }) => response.writeHead(429).end(body)))).toBe("Error: Slow down");
  });

  test("a stream that is reset and resumed gives its result", async () => {
    let id;
    const reset = (exchange) => {
      id = exchange.message.id;
      resettingAfter("id: 1\ndata: \n\n")(exchange);
    };
    const GET = ({ request, response, pass }) =>
      request.headers["last-event-id"]
        ? openStream(response).end(`data: ${answer(id, { content: [{ type: "text", text: "Late." }] })}\n\n`)
        : pass();
    expect(said(await runWith(reset, { GET }))).toBe("Late.");
  });

  test("if the server has no way to resume a reset stream, the outcome is unknown", async () => {
    const GET = ({ response }) => response.writeHead(405).end();
    expect(said(await runWith(resettingAfter("id: 1\ndata: \n\n"), { GET }))).toMatch(UNKNOWN);
  });

  test("a long answer at the very end of its stream is not taken for a lost one", async () => {
    const result = { content: [{ type: "text", text: "Done." }], padding: "x".repeat(2_000_000) };
    const override = ({ message, response }) =>
      openStream(response).end(`data: ${answer(message.id, result)}\n\n`);
    expect(said(await runWith(override))).toBe("Done.");
  });

  test("a reset of one call's stream leaves another call alone", async () => {
    const firstEnded = gate();
    const override = (exchange) =>
      exchange.message.params.name === "quota"
        ? resettingAfter(": \n\n")(exchange)
        : firstEnded.opened.then(exchange.pass);
    const toolbox = await toolboxOf(await overHttp(sdk, { "tools/call": override }));
    const [, other] = await Promise.all([run(toolbox, "quota").then(firstEnded.open), run(toolbox)]);
    expect(other.status).toBe("success");
  });

  test("the client's own error handler still hears of a broken stream", async () => {
    const client = await overHttp(sdk, { "tools/call": resettingAfter(": \n\n") });
    client.onerror = jest.fn();
    await run(await toolboxOf(client));
    expect(client.onerror.mock.calls[0][0].message).toMatch(/disconnected/);
  });

  test("a malformed result is reported as that of a tool that ran", async () => {
    expect(said(await runWith(answering(() => ({ content: 7 }))))).toMatch(/did run/);
  });

  test("a block of an unknown kind goes as JSON, and the others as they are", async () => {
    const result = await runWith(
      answering(() => ({ content: [{ type: "video" }, { type: "text", text: "Hi." }] })),
    );
    expect(result.content).toEqual([{ text: '{"type":"video"}' }, { text: "Hi." }]);
  });

  test.each([[0], [false], [""], [null], [[1]]])(
    "the structured content %j reaches the model",
    async (value) => {
      const result = await runWith(answering(() => ({ content: [], structuredContent: value })));
      expect(result.content).toEqual([{ text: JSON.stringify(value) }]);
    },
  );

  test("a tool that is visible only to the server's app is not offered", async () => {
    const visibleTo = (name, visibility) => ({ ...listed(name), _meta: { ui: { visibility } } });
    const tools = [
      visibleTo("app", ["app"]),
      visibleTo("nobody", []),
      visibleTo("malformed", "app"),
      visibleTo("both", ["model", "app"]),
      visibleTo("unsaid", undefined),
    ];
    const onSkip = jest.fn();
    const client = await overHttp(sdk, { "tools/list": answering(() => ({ tools })) });
    expect(names(await mcpTools(client, { onSkip, filter: () => true }))).toEqual(["both", "unsaid"]);
    expect(onSkip).not.toHaveBeenCalled();
  });

  test.each([
    ["no body", () => ""],
    ["a JSON-RPC error", () => sessionNotFound(null)],
    ["a JSON-RPC error that has the call's id", sessionNotFound],
  ])("a call whose session has expired, by a 404 with %s, did not run", async (_, bodyFor) => {
    const expired = ({ message, response }) =>
      response.writeHead(404, { "content-type": "application/json" }).end(bodyFor(message.id));
    expect(said(await runWith(expired))).toMatch(/did not run: its MCP session has expired/);
  });

  test("if the session expires while a call's stream is resumed, the outcome is unknown", async () => {
    const GET = ({ request, response }) =>
      response.writeHead(request.headers["last-event-id"] ? 404 : 405).end();
    expect(said(await runWith(resettingAfter("id: 1\ndata: \n\n"), { GET }))).toMatch(UNKNOWN);
  });

  test("a broken outputSchema does not stop a call", async () => {
    const tools = [{ ...listed("echo"), outputSchema: { type: "object", $ref: "#/nowhere" } }];
    const client = await overHttp(sdk, { "tools/list": answering(() => ({ tools })) });
    expect((await run(await toolboxOf(client))).status).toBe("success");
  });

  test("bad tools on a page are reported, and the others are kept", async () => {
    const tools = [{ name: "list", inputSchema: { type: "array" } }, null, { name: "bare" }, listed("good")];
    const onSkip = jest.fn();
    const client = await overHttp(sdk, { "tools/list": answering(() => ({ tools })) });
    expect(names(await mcpTools(client, { onSkip }))).toEqual(["good"]);
    expect(onSkip.mock.calls.map(([name]) => name)).toEqual(["list", "", "bare"]);
  });

  test("an empty nextCursor is followed", async () => {
    const page = (params) =>
      params?.cursor === "" ? { tools: [listed("b")] } : { tools: [listed("a")], nextCursor: "" };
    expect(names(await mcpTools(await overHttp(sdk, { "tools/list": answering(page) })))).toEqual(["a", "b"]);
  });

  test("a server that ends its list with an empty nextCursor has each tool listed once", async () => {
    const onSkip = jest.fn();
    const client = await overHttp(sdk, {
      "tools/list": answering(() => ({ tools: [listed("a")], nextCursor: "" })),
    });
    expect(names(await mcpTools(client, { onSkip }))).toEqual(["a"]);
    expect(onSkip).not.toHaveBeenCalled();
  });

  test("a list that goes round in a circle is refused", async () => {
    const client = await overHttp(sdk, {
      "tools/list": answering(() => ({ tools: [], nextCursor: "again" })),
    });
    await expect(mcpTools(client)).rejects.toThrow(/does not end/);
  });
});

test.each([V1, V2])(
  "$title, after a reset of the older HTTP+SSE transport, has an unknown outcome",
  async (sdk) => {
    let stream;
    let transport;
    const { url } = await listen(async (request, response) => {
      if (request.method === "POST") return transport.handlePostMessage(request, response);
      stream = response;
      transport = new SSEServerTransport("/mcp", response);
      const server = createMcpServer();
      server.setRequestHandler("tools/call", () => new Promise(() => stream.destroy()));
      await server.connect(transport);
    });
    expect(said(await run(await toolboxOf(await connectMcp(new sdk.Sse(url), sdk))))).toMatch(UNKNOWN);
  },
);

test.each([V1, V2])(
  "with $title, a call on an expired session of the older HTTP+SSE transport did not run",
  async (sdk) => {
    let transport;
    let hasExpired = false;
    const { url } = await listen(async (request, response) => {
      if (hasExpired) return response.writeHead(404).end("Could not find session");
      if (request.method === "POST") return transport.handlePostMessage(request, response);
      transport = new SSEServerTransport("/mcp", response);
      await createMcpServer().connect(transport);
    });
    const toolbox = await toolboxOf(await connectMcp(new sdk.Sse(url), sdk));
    hasExpired = true;
    expect(said(await run(toolbox))).toMatch(/did not run/);
  },
);

describe("the protocol of 2026-07-28", () => {
  test("a property with x-mcp-header is mirrored into a header", async () => {
    let headers;
    const record = ({ request, pass }) => {
      headers = request.headers;
      return pass();
    };
    await run(await toolboxOf(await overHttp(V2_MODERN, { "tools/call": record })), "echo", { region: "eu" });
    expect(headers["mcp-param-region"]).toBe("eu");
  });

  test.each([
    ["is no header name", { a: { type: "string", "x-mcp-header": "A B" } }],
    ["is on an object", { a: { type: "object", "x-mcp-header": "A" } }],
    ["is inside a list", { a: { type: "array", items: { type: "string", "x-mcp-header": "A" } } }],
    [
      "is there twice",
      { a: { type: "string", "x-mcp-header": "A" }, b: { type: "string", "x-mcp-header": "a" } },
    ],
  ])("a tool whose x-mcp-header %s is skipped", async (_, properties) => {
    const onSkip = jest.fn();
    const client = await overHttp(V2_MODERN, {
      "tools/list": answering(() => ({ tools: [listed("t", properties)] })),
    });
    await mcpTools(client, { onSkip });
    expect(onSkip.mock.calls).toMatchObject([["t", { message: expect.stringContaining("x-mcp-header") }]]);
  });

  test("a call that takes two rounds gives its result, though the first round's stream ends", async () => {
    const twoRounds = ({ message, response }) => {
      if (message.params.requestState)
        return answering(() => ({ content: [{ type: "text", text: "Done." }] }))({ message, response });
      openStream(response).end(
        `data: ${answer(message.id, { resultType: "input_required", requestState: "s" })}\n\n`,
      );
    };
    expect(said(await run(await toolboxOf(await overHttp(V2_MODERN, { "tools/call": twoRounds }))))).toBe(
      "Done.",
    );
  });

  test("a call that needs input which the client cannot give has an unknown outcome", async () => {
    const inputRequests = { roots: { method: "roots/list" } };
    const client = await overHttp(V2_MODERN, {
      "tools/call": answering(() => ({ resultType: "input_required", inputRequests })),
    });
    expect(said(await run(await toolboxOf(client)))).toMatch(/could not finish.*outcome is unknown/);
  });
});
