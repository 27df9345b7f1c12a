import {
  BedrockRuntimeClient,
  ConverseCommand,
  ConverseStreamCommand,
} from "@aws-sdk/client-bedrock-runtime";
import { toWireJson } from "../../lib/testing/wire.js";
import {
  afterTest,
  assistant,
  call,
  CLAUDE,
  document,
  endpoint,
  image,
  LLAMA,
  NEWEST_CLAUDE,
  NOVA,
  result,
  thought,
  user,
} from "../support/helpers.js";

const spec = (name, json = { type: "object" }, rest = {}) => ({
  toolSpec: { name, inputSchema: { json }, ...rest },
});
const tools = (...list) => ({ toolConfig: { tools: list } });
const BASE = { modelId: CLAUDE, messages: [user("Hi.")], ...tools(spec("t")) };
const [A, rA] = [call("a", "t"), result("a", "1")];
const after = (turn, ...answer) => ({ messages: [user("Hi."), assistant(...turn), user(...answer)] });
const withContent = (content, status?) => ({ toolResult: { toolUseId: "a", content, status } });
const point = (ttl?) => ({ cachePoint: { type: "default", ttl } });
const forced = { toolConfig: { tools: [spec("t")], toolChoice: { any: {} } } };
const thinking = { additionalModelRequestFields: { thinking: { type: "enabled", budget_tokens: 1024 } } };
const PROMPT_ARN = "arn:aws:bedrock:us-east-1:123456789012:prompt/ABCDEFGHIJ:1";
const MISTRAL_3 = "mistral.mistral-large-3-675b-instruct";
const pngAs = (format) => ({ image: { format, source: { bytes: Buffer.from("89504e470d0a1a0a", "hex") } } });

test.each([
  [{ messages: [user("See.", pngAs("PNG"))] }, /enum value set/],
  [after([A], withContent([pngAs("jpeg")])), /appears to be a image\/png/],
  [after([A], withContent(Array(21).fill(image()))), /too many images and documents: 21 \+ 0 > 20/],
  [after([call("a", "t", { list: [{ "": 1 }] })], rA), /toolUse.input is invalid/],
  [after([A, "Wait."], rA), /prefill/],
  [{ modelId: "us.anthropic.claude-opus-5", inferenceConfig: { temperature: 0 } }, /is deprecated/],
  [{ modelId: PROMPT_ARN }, /toolConfig field can't be included/],
  [after([A], "No result."), /Expected toolResult blocks at messages.2.content for the following Ids: a/],
  [after(["Hm."], rA), /exceeds the number of toolUse blocks/],
  [after([A], rA, rA), /duplicate Ids: a/],
  [after([A], "First.", rA), /immediately after: a/],
  [{ ...after([A], rA, "Beside."), modelId: LLAMA }, /cannot be provided in the same turn/],
  [{ ...after([A], rA), toolConfig: undefined }, /toolConfig field must be defined/],
  [after(["", A], rA), /messages.1.content.0 is blank/],
  [after([A], result("a", "")), /must be non-empty/],
  [after([], "Hello?"), /messages.1 is empty/],
  [after([A], withContent([{ json: [1] }])), /Provide a json object/],
  [after([call("a", "t", null)], rA), /input is empty/],
  [after([A], withContent([], "error")), /cannot be empty when status value is error/],
  [after([A], withContent([image()], "error")), /must be type `text`/],
  [{ messages: [assistant("Hi."), user("Hi.")], modelId: LLAMA }, /must start with a user message/],
  [{ messages: [user("Hi."), assistant("So")] }, /prefill/],
  [{ ...after([A], rA), ...thinking }, /must start with a thinking block/],
  [after([thought("Hm."), "Yes."], "Go."), /signature: Field required/],
  [{ ...after([thought("Hm."), "Yes."], "Go."), modelId: "us.deepseek.r1-v1:0" }, /cannot contain reasoning/],
  [{ ...after([thought("Hm.", "sig"), "Yes."], "Go."), modelId: "qwen.qwen3-32b-v1:0" }, /signature field/],
  [{ ...forced, ...thinking }, /Thinking may not be enabled/],
  [{ ...forced, modelId: NEWEST_CLAUDE }, /"any" are not supported/],
  [tools(spec("t", { type: "array" })), /must be one of the following: object/],
  [tools(spec("t", { type: "object", oneOf: [] })), /at the top level/],
  [tools(spec("t", undefined, { description: "" })), /length greater than or equal to 1/],
  [tools(spec("t"), spec("t")), /already defined/],
  [after([call("a", "a.b")], rA), /regular expression pattern/],
  [{ messages: [user("Read.", document("d"), document("d"))] }, /duplicate document names/],
  [{ messages: [user("Read.", document("d.pdf"))] }, /document file name/],
  [{ messages: [user(document("d"))] }, /A text block must be included/],
  [{ messages: [user("Hi.", ...Array(5).fill(point()))] }, /A maximum of 4/],
  [{ messages: [user("Hi.", point(), point("1h"))] }, /must not come after/],
  [{ ...tools(spec("t"), point()), modelId: NOVA }, /extraneous key \[cachePoint\]/],
  [
    { ...tools(spec("t", undefined, { strict: false })), modelId: "us.anthropic.claude-opus-4-7" },
    /strict: Extra inputs/,
  ],
  [
    tools(spec("t", { type: "object", properties: { a: { type: "array", maxItems: 3 } } }, { strict: true })),
    /'maxItems' is not supported/,
  ],
  [{ ...after([A], rA), modelId: "us.writer.palmyra-x5-v1:0" }, /status field/],
  [{ ...after([A], withContent([image()])), modelId: "qwen.qwen3-32b-v1:0" }, /image field/],
  [{ ...after([A], withContent([document("d")])), modelId: NOVA }, /extraneous key \[toolResult\]/],
])("request %# is refused as %p, and does not use up the script", async (fields, message) => {
  const bedrock = await endpoint(["Hello."]);
  const error = await bedrock.client
    .send(new ConverseCommand({ ...BASE, ...fields }))
    .catch((error) => error);
  expect(error).toMatchObject({
    name: "ValidationException",
    message: expect.stringMatching(message),
    $metadata: { httpStatusCode: 400 },
  });
  expect(bedrock.refusals()).toEqual([error.message]);
  expect((await bedrock.client.send(new ConverseCommand(BASE))).output.message).toEqual(assistant("Hello."));
});

test.each([
  [
    "a history that Mistral Large 3 starts",
    { modelId: MISTRAL_3, messages: [assistant("Hi."), user("Hi.")] },
  ],
  [
    "text beside a result on Mistral Large 3",
    { modelId: MISTRAL_3, ...after([call("abcdefghi", "t")], result("abcdefghi", "1"), "Beside.") },
  ],
  [
    "null as a server tool's result",
    {
      modelId: NOVA,
      ...after(
        [{ toolUse: { ...A.toolUse, type: "server_tool_use" } }, withContent([{ json: null }])],
        "Go.",
      ),
    },
  ],
  [
    "a call to a prompt's tool with no toolConfig",
    { modelId: PROMPT_ARN, ...after([A], rA), toolConfig: undefined },
  ],
  ["a 20th image", after([A], withContent(Array(20).fill(pngAs("png"))))],
])("%s is accepted", async (_, fields) => {
  const bedrock = await endpoint(["Hello."]);
  const { modelId, ...body } = { ...BASE, ...fields };
  // The SDK would send `{ json: null }` as an empty block.
  await fetch(`${bedrock.url}/model/${encodeURIComponent(modelId)}/converse`, {
    method: "POST",
    body: toWireJson(body),
  });
  expect(bedrock.requests.map(({ refusal }) => refusal)).toEqual([undefined]);
});

test("a cache point on a model with no cache is a 403", async () => {
  const { client } = await endpoint([]);
  const sent = client.send(new ConverseCommand({ modelId: LLAMA, messages: [user("Hi.", point())] }));
  await expect(sent).rejects.toMatchObject({
    name: "AccessDeniedException",
    $metadata: { httpStatusCode: 403 },
  });
});

test.each([
  [{}, thought("Changed.", "sig"), /cannot be modified/],
  [{ system: [{ text: "New." }] }, thought("Hm.", "sig"), /different conversation/],
])(
  "reasoning that it signed is refused once it, or what came before it, has changed (%#)",
  async (fields, sentBack, message) => {
    const { client } = await endpoint([[thought("Hm.", "sig"), A]]);
    await client.send(new ConverseCommand({ ...BASE, modelId: NEWEST_CLAUDE }));
    await expect(
      client.send(
        new ConverseCommand({ ...BASE, modelId: NEWEST_CLAUDE, ...after([sentBack, A], rA), ...fields }),
      ),
    ).rejects.toThrow(message);
  },
);

test("the SDK's default HTTP/2 client gets replies and streams, and its requests are kept with their bytes", async () => {
  const bedrock = await endpoint(({ operation }, index) => `${operation} ${index}`);
  const client = new BedrockRuntimeClient({ endpoint: bedrock.url });
  afterTest(() => client.destroy());
  const input = {
    modelId: "arn:aws:bedrock:us-east-1:123456789012:inference-profile/x",
    messages: [user("See.", image(100_000))],
  };
  expect((await client.send(new ConverseCommand(input))).output.message).toEqual(assistant("converse 0"));
  const names = [];
  for await (const event of (await client.send(new ConverseStreamCommand(input))).stream)
    names.push(...Object.keys(event));
  expect(names).toEqual([
    "messageStart",
    "contentBlockDelta",
    "contentBlockDelta",
    "contentBlockStop",
    "messageStop",
    "metadata",
  ]);
  expect(bedrock.requests[0]).toMatchObject({ ...input, headers: { ":method": "POST" } });
});

test("a script that has run out fails the request at once, and says so", async () => {
  const { client } = await endpoint([]);
  await expect(client.send(new ConverseCommand(BASE))).rejects.toThrow(/no reply for request 1/);
});

const trace = { guardrail: { actionReason: "Guardrail masked." } };

test("a reply has its trace", async () => {
  const { client } = await endpoint([{ content: "Hello.", trace }]);
  expect((await client.send(new ConverseCommand(BASE))).trace).toEqual(trace);
});

test("a stream has the trace in its metadata event", async () => {
  const { client } = await endpoint([{ content: "Hello.", trace }]);
  const events = [];
  for await (const event of (await client.send(new ConverseStreamCommand(BASE))).stream) events.push(event);
  expect(events.at(-1).metadata.trace).toEqual(trace);
});

test("an intervention with no trace and no usage has no output tokens", async () => {
  const { client } = await endpoint([{ content: "Blocked.", stopReason: "guardrail_intervened" }]);
  expect((await client.send(new ConverseCommand(BASE))).usage.outputTokens).toBe(0);
});

test("an error has its headers", async () => {
  const headers = { "x-amz-retry-after": "1500" };
  const { client } = await endpoint([{ error: { name: "ModelTimeoutException", headers } }]);
  const error = await client.send(new ConverseCommand(BASE)).catch((error) => error);
  expect(error.$response.headers).toMatchObject(headers);
});
