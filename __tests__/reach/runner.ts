// Runs one question in a process of its own, and kills that process at the given moment.
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { createClient, createToolbox, streamConversation } from "converse-tools";
import { dynamoStore } from "converse-tools/dynamodb";
import { postgresStore } from "converse-tools/postgres";
import { Pool } from "pg";

const [bedrockUrl, storeUrl, moment] = process.argv.slice(2);
const dieAt = (now) => now === moment && process.kill(process.pid, "SIGKILL");
const store = storeUrl.startsWith("postgres")
  ? postgresStore(new Pool({ connectionString: storeUrl, allowExitOnIdle: true }))
  : dynamoStore({ client: new DynamoDBClient({ endpoint: storeUrl }), tableName: "conversations" });

async function append(id, seq, entry) {
  const types = entry.changes.map(({ type }) => type);
  const what = types.includes("stopped") ? "stop" : ["claim", "result"].find((type) => types.includes(type));
  const name = what ?? (entry.leaseUntil ? types.at(-1) : "release");
  dieAt(`before the ${name}`);
  await store.append(id, seq, entry);
  dieAt(`after the ${name}`);
}

async function run() {
  await new Promise((resolve) => process.stdout.write("emailed\n", resolve));
  dieAt("during the tool");
  return "sent";
}

async function main() {
  for await (const event of streamConversation({
    client: createClient({ endpoint: bedrockUrl }),
    modelId: "us.anthropic.claude-sonnet-4-6",
    toolbox: createToolbox([{ name: "email", inputSchema: { type: "object" }, run }]),
    store: { load: store.load, append },
    conversationId: "c",
    prompt: "Email all customers.",
    promptId: "q1",
    saveDrafts: () => true,
  })) {
    if (event.type === "text") dieAt("during the answer");
    if (event.type === "end") console.log(event.result.status);
  }
}

void main();
