// Approves a stored turn, and kills its own process at the given moment.
import { appendFileSync } from "node:fs";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { createClient, createToolbox, runConversation } from "converse-tools";
import { dynamoStore } from "converse-tools/dynamodb";

const [moment, bedrockUrl, dynamoUrl, ledger] = process.argv.slice(2);
const dieAt = (now) => now === moment && process.kill(process.pid, "SIGKILL");
const store = dynamoStore({
  client: new DynamoDBClient({ endpoint: dynamoUrl }),
  tableName: "conversations",
});

async function append(id, seq, entry) {
  const what = `the ${entry.changes.findLast(({ type }) => type === "claim" || type === "result")?.type}`;
  dieAt(`before ${what}`);
  await store.append(id, seq, entry);
  dieAt(`after ${what}`);
}

function run() {
  appendFileSync(ledger, "paid\n");
  dieAt("during the tool");
  return "paid";
}

void runConversation({
  client: createClient({ endpoint: bedrockUrl }),
  modelId: "us.anthropic.claude-sonnet-4-6",
  toolbox: createToolbox([{ name: "pay", inputSchema: { type: "object" }, needsApproval: true, run }]),
  store: { load: store.load, append },
  conversationId: "c",
  decisions: { p: { approved: true } },
});
