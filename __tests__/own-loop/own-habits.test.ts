import assert from "node:assert";
import { once } from "node:events";
import { createServer } from "node:http";
import { createClient, createToolbox, repairMessages, runConversation } from "converse-tools";
import { startLocalBedrock } from "converse-tools/testing";
import {
  afterTest,
  assistant,
  BOTH_FORMS,
  call,
  CLAUDE,
  endpoint,
  play,
  tool,
  user,
} from "../support/helpers.js";

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("a message's own fields are not sent, and come back", async () => {
    const timestamp = new Date(0);
    const messages = [
      { id: "m1", timestamp, ...user("Hi.") },
      { id: "m2", ...assistant("Hello.") },
      { id: "m3", ...user("Look.") },
    ];
    const bedrock = await endpoint([[call("a", "look")], "Done."]);
    const send = jest.fn((...args) => bedrock.client.send(...args));
    const steps = [];
    const result = await run({
      modelId: CLAUDE,
      client: { send },
      toolbox: createToolbox([tool("look")]),
      messages,
      onEvent: (event) => event.type === "step" && steps.push(event.messages),
    });
    for (const kept of [result.messages, steps[0], repairMessages(messages)])
      expect(kept.slice(0, 3)).toEqual(messages);
    expect(JSON.stringify(send.mock.calls.map(([{ input }]) => input))).not.toMatch(/"m\d"|timestamp/);
  });

  test.each([
    ["system", { text: "Be brief." }],
    ["system", ["Be brief."]],
    ["middleware", {}],
    ["middleware", [() => ({})]],
    ["middleware", [{ tool: "log" }]],
    ["middleware", [{ tools() {} }]],
    ["system", [{ txt: "Be brief." }]],
    ["inferenceConfig", { max_tokens: 9 }],
    ["signal", {}],
    ["signal", new AbortController()],
    ["decisions", new Map([["a", { approved: true }]])],
    ["client", {}],
    ["retry", 3],
    ["retry", { maxRetries: 3 }],
    ["timeouts", 5000],
    ["fallbackModels", ["us.amazon.nova-2-lite-v1:0"]],
    ["cache", "1h"],
    ["recover", "false"],
    ["onEvent", {}],
    ["failOn", "result_cut"],
    ["inferenceConfig", 1024],
    ["toolConfig", []],
  ])("%s as %j is refused by name, with a run hook or without", async (name, value) => {
    for (const middleware of [undefined, [{ run: (_, next) => next() }]]) {
      const { error, requests } = await play(run, ["Hello."], { middleware, [name]: value });
      expect(error).toMatchObject({
        code: "invalid_request",
        message: expect.stringContaining(`${name} must be`),
      });
      expect(requests).toEqual([]);
    }
  });

  test.each(["bedrock:ApplyGuardrail", "aws-marketplace:Subscribe", "bedrock:RenderPrompt"])(
    "a denial of %s gives advice that names it",
    async (action) => {
      const message = `User: arn:aws:sts::123456789012:assumed-role/app is not authorized to perform: ${action} on resource`;
      const { error } = await play(run, [{ error: { name: "AccessDeniedException", message } }]);
      expect(error.message.split("on resource")[1]).toContain(action);
    },
  );
});

test("an assertion that fails inside a script ends the run at once, and fails the closing", async () => {
  const bedrock = await startLocalBedrock((_, index) =>
    index === 0 ? assert.fail("wrong prompt") : "Hello.",
  );
  const messages = [user("Hi."), assistant("Hello.")];
  const running = runConversation({ client: bedrock.client, modelId: CLAUDE, messages, prompt: "Hi." });
  await expect(running).rejects.toThrow("wrong prompt");
  expect(bedrock.requests).toHaveLength(1);
  await expect(bedrock.close()).rejects.toMatchObject({ name: "AssertionError", message: "wrong prompt" });
});

test("an error whose body is {} has the HTTP status in its message", async () => {
  const server = createServer((_, response) => response.writeHead(403).end("{}"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const credentials = { accessKeyId: "local", secretAccessKey: "local" };
  const client = createClient({
    endpoint: `http://127.0.0.1:${server.address().port}`,
    region: "us-east-1",
    credentials,
  });
  afterTest(() => (client.destroy(), server.close()));
  await expect(runConversation({ client, modelId: CLAUDE, prompt: "Hi." })).rejects.toThrow("HTTP 403");
});
