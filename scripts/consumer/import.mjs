import assert from "node:assert/strict";
import * as library from "converse-tools";
import { loadChat } from "converse-tools/ag-ui";
import { chatResponse } from "converse-tools/ai-sdk";
import { toMessagesToolbox } from "converse-tools/anthropic";
import { postgresStore } from "converse-tools/postgres";
import { toServerSentEvents } from "converse-tools/sse";
import * as testing from "converse-tools/testing";
import { use } from "./use.mjs";

assert.deepEqual([typeof toMessagesToolbox, typeof toServerSentEvents], ["function", "function"]);
await use(library, testing);

await testing.checkStore(library.memoryStore());
// The project has no driver for PostgreSQL, and the store must need none.
assert.deepEqual(await postgresStore({ query: async () => ({ rows: [] }) }).load("c"), []);

const bedrock = await testing.startLocalBedrock(["Hello."]);
const store = library.memoryStore();
const body = { id: "c", messages: [{ id: "q", role: "user", parts: [{ type: "text", text: "Hi." }] }] };
const options = { client: bedrock.client, modelId: "us.amazon.nova-pro-v1:0", store, conversationId: "c" };
assert.match(await chatResponse(body, options).text(), /Hello/);
await bedrock.close();
assert.equal((await loadChat(store, "c")).at(-1).content, "Hello.");
