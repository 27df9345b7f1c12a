// A new user's program, given the library by `import.mjs` or `require.mjs`.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";

const modelId = "us.anthropic.claude-sonnet-4-6";

export async function use(library, testing) {
  await converse(library.runConversation, library, testing);
  await converse((options) => drain(library.streamConversation(options)), library, testing);
  await assumeRole(library, testing);
}

async function drain(events) {
  for await (const event of events) if (event.type === "end") return event.result;
}

async function converse(run, { createToolbox, defineTool }, { startLocalBedrock }) {
  const inputSchema = { type: "object", properties: { n: { type: "number" } } };
  const toolbox = createToolbox([defineTool({ name: "double", inputSchema, run: ({ n }) => 2 * n })]);
  const bedrock = await startLocalBedrock([
    [{ toolUse: { name: "double", input: { n: "21" } } }],
    ({ messages }) => messages.at(-1).content[0].toolResult.content[0].text,
  ]);
  // The newest fields that the library relies on, which an older SDK drops in silence.
  const jsonSchema = { name: "answer", schema: '{"type":"number"}' };
  const outputConfig = { textFormat: { type: "json_schema", structure: { jsonSchema } } };
  const system = [{ text: "Be brief." }, { cachePoint: { type: "default", ttl: "1h" } }];

  const result = await run({
    client: bedrock.client,
    modelId,
    toolbox,
    outputConfig,
    system,
    prompt: "Twice 21?",
  });
  await bedrock.close();
  assert.equal(result.text, "42");
  assert.deepEqual(bedrock.requests[0].outputConfig, outputConfig);
  assert.deepEqual(bedrock.requests[0].system, system);
}

async function assumeRole({ createClient, runConversation }, { startLocalBedrock }) {
  const sts = createServer((_, response) => {
    const expiration = new Date(Date.now() + 3_600_000).toISOString();
    response.end(`<AssumeRoleResponse><AssumeRoleResult><Credentials>
      <AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey><Expiration>${expiration}</Expiration>
    </Credentials></AssumeRoleResult></AssumeRoleResponse>`);
  });
  await once(sts.listen(0, "127.0.0.1"), "listening");
  process.env.AWS_ENDPOINT_URL_STS = `http://127.0.0.1:${sts.address().port}`;
  const bedrock = await startLocalBedrock(["Hello."]);
  const client = createClient({
    endpoint: bedrock.url,
    region: "us-east-1",
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
    assumeRole: "arn:aws:iam::123456789012:role/agent",
  });

  await runConversation({ client, modelId, prompt: "Hi." });
  client.destroy();
  sts.close();
  await bedrock.close();
  assert.match(bedrock.requests[0].headers.authorization, /Credential=ROLE\//);
}
