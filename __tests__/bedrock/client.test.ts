import { once } from "node:events";
import net from "node:net";
import { BedrockRuntimeClient } from "@aws-sdk/client-bedrock-runtime";
import { createClient, runConversation } from "converse-tools";
import { afterTest, CLAUDE, endpoint, gate, streamed } from "../support/helpers.js";

const ask = (client, options = {}) =>
  runConversation({ client, modelId: CLAUDE, prompt: "Hi.", retry: { maxAttempts: 1 }, ...options });

function setEnv(name, value) {
  process.env[name] = value;
  afterTest(() => delete process.env[name]);
}

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test.each([
  ["", {}, /^AWS4-HMAC/],
  ["from-env", {}, /^Bearer from-env/],
  ["from-env", { token: { token: "given" } }, /^Bearer given/],
])(
  "with AWS_BEARER_TOKEN_BEDROCK=%p and %j, the request is signed as %p",
  async (token, config, authorization) => {
    setEnv("AWS_BEARER_TOKEN_BEDROCK", token);
    const bedrock = await endpoint(["Hello."]);
    await ask(createClient({ endpoint: bedrock.url, ...config }));
    expect(bedrock.requests[0].headers.authorization).toMatch(authorization);
  },
);

test("with no client, runs share one, and its connection", async () => {
  const bedrock = await endpoint(() => "Hello.");
  setEnv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", bedrock.url);
  await ask(undefined);
  await ask(undefined);
  expect([bedrock.requests.length, bedrock.connections]).toEqual([2, 1]);
});

test("after a freeze, connections that were dropped in silence are not used", async () => {
  const bedrock = await endpoint(() => "Hello.");
  const links = [];
  const nat = net.createServer((inside) => {
    const outside = net.connect(Number(new URL(bedrock.url).port), "127.0.0.1");
    inside
      .on("error", () => {})
      .pipe(outside.on("error", () => {}))
      .pipe(inside);
    links.push({ inside, outside });
    afterTest(() => (inside.destroy(), outside.destroy()));
  });
  const client = createClient({ endpoint: await listen(nat), requestHandler: { connectionTimeout: 5000 } });
  await Promise.all([ask(client), ask(client), ask(client)]);
  await ask(client);
  const before = links.length;

  for (const { inside, outside } of links) inside.unpipe(outside);
  const clock = jest.spyOn(Date, "now").mockReturnValue(Date.now() + 61_000);
  afterTest(() => clock.mockRestore());
  expect((await ask(client, { timeouts: { requestMs: 5000 } })).text).toBe("Hello.");
  expect(links).toHaveLength(before + 1);
});

test("the pool queues none of 120 simultaneous streams", async () => {
  const all = gate();
  const bedrock = await endpoint(
    (_, index) => (index === 119 && all.open(), all.opened.then(() => "Hello.")),
  );
  const results = await Promise.all(
    Array.from({ length: 120 }, () => streamed({ ...bedrock.options, prompt: "Hi." })),
  );
  expect(results.filter(({ text }) => text === "Hello.")).toHaveLength(120);
});

test("the client is the SDK's own", () => {
  expect(createClient()).toBeInstanceOf(BedrockRuntimeClient);
});
