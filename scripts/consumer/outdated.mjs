// Expects a run to be refused before any request. The bundler decides which copy of the SDK `other-sdk` is.
import assert from "node:assert/strict";
import { runConversation } from "converse-tools";
import { startLocalBedrock } from "converse-tools/testing";
import { BedrockRuntimeClient } from "other-sdk";

const [neededVersion, kind] = process.argv.slice(2);
const bedrock = await startLocalBedrock(["Hello."]);
const credentials = { accessKeyId: "local", secretAccessKey: "local" };
const other = new BedrockRuntimeClient({ endpoint: bedrock.url, region: "us-east-1", credentials });
const clients = { own: bedrock.client, other, wrapped: { send: (...args) => other.send(...args) } };

const events = [];
const error = await runConversation({
  client: clients[kind],
  modelId: "any",
  prompt: "Hi.",
  onEvent: ({ type }) => events.push(type),
}).catch((thrown) => thrown);
await bedrock.close();

assert.equal(error.code, "invalid_request");
assert.ok(error.message.includes(`${neededVersion} or later`), error.message);
assert.ok(!events.includes("retry"));
assert.deepEqual(bedrock.requests, []);
