import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import { createToolbox, toolContent } from "converse-tools";
import { toMessagesToolbox } from "converse-tools/anthropic";
import { afterTest, document, image, tool } from "../support/helpers.js";

const use = (id, name, input = {}) => ({ type: "tool_use", id, name, input });

// That the SDK's types take ours with no cast is checked by `tsc`, on samples/messages-api.ts.
test("a round trip through the real client sends the tools, then their results", async () => {
  const requests = [];
  const content = [
    { type: "text", text: "Hm." },
    { ...use("s", "web_search"), type: "server_tool_use" },
    use("a", "add", { n: "1" }),
    use("b", "nope"),
  ];
  const server = createServer(async (request, response) => {
    requests.push(await json(request));
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify({ role: "assistant", content, stop_reason: "tool_use" }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => (server.closeAllConnections(), server.close()));
  const client = new Anthropic({ baseURL: `http://127.0.0.1:${server.address().port}`, apiKey: "test" });
  const inputSchema = { type: "object", properties: { n: { type: "number" } } };
  const { tools, runTools } = toMessagesToolbox(
    createToolbox([tool("add", ({ n }) => ({ sum: n + 1 }), { inputSchema, description: "Adds one." })]),
  );

  const request = { model: "m", max_tokens: 9, tools, messages: [{ role: "user", content: "Hi." }] };
  const reply = await client.messages.create(request);
  request.messages.push(
    { role: "assistant", content: reply.content },
    { role: "user", content: await runTools(reply.content) },
  );
  await client.messages.create(request);

  expect(requests[1].tools).toEqual([{ name: "add", description: "Adds one.", input_schema: inputSchema }]);
  expect(requests[1].messages[2].content).toEqual([
    { type: "tool_result", tool_use_id: "a", content: '{"sum":2}', is_error: false },
    { type: "tool_result", tool_use_id: "b", content: "Error: Unknown tool name: nope", is_error: true },
  ]);
});

test.each([
  ["max_tokens", true],
  ["refusal", true],
  [null, true],
  ["tool_use", false],
])("under the stop reason %s, is_error is %s", async (stopReason, is_error) => {
  expect(
    await toMessagesToolbox(createToolbox([tool("t")])).runTools([use("a", "t")], { stopReason }),
  ).toMatchObject([{ is_error }]);
});

test("images and documents become the Messages API's blocks", async () => {
  const notes = { document: { name: "n", format: "md", source: { bytes: Buffer.from("# é") } } };
  const { runTools } = toMessagesToolbox(
    createToolbox([
      tool("t", () =>
        toolContent([{ json: { a: 1 } }, image(), document("p"), notes, document("x", "xlsx")]),
      ),
    ]),
  );
  expect((await runTools([use("a", "t")]))[0].content).toEqual([
    { type: "text", text: '{"a":1}' },
    { type: "image", source: { type: "base64", media_type: "image/png", data: "BwcH" } },
    { type: "document", title: "p", source: { type: "base64", media_type: "application/pdf", data: "AQI=" } },
    { type: "document", title: "n", source: { type: "text", media_type: "text/plain", data: "# é" } },
    { type: "text", text: expect.stringMatching(/"x" is left out/) },
  ]);
});
