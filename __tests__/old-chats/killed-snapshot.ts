// Takes a turn that leaves a large snapshot, and kills its own process at the given moment of writing that.
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { createClient, runConversation } from "converse-tools";
import { dynamoStore } from "converse-tools/dynamodb";
import { postgresStore } from "converse-tools/postgres";
import { Client } from "pg";

const [moment, bedrockUrl, databaseUrl] = process.argv.slice(2);
let isInSnapshot = false;
const dieAt = (now) => isInSnapshot && now === moment && process.kill(process.pid, "SIGKILL");

function openDynamo() {
  const client = new DynamoDBClient({ endpoint: databaseUrl });
  let hasPart = false;
  client.middlewareStack.add((next) => (args) => {
    const seq = Number(args.input.Item?.seq.N);
    hasPart ||= isInSnapshot && seq < 0;
    if (hasPart && seq >= 0) dieAt("between its parts and its commit");
    return next(args);
  });
  return dynamoStore({ client, tableName: "conversations" });
}

async function openPostgres() {
  const client = new Client({ connectionString: databaseUrl });
  await client.connect();
  function query(text, values) {
    dieAt("before it is sent");
    const answer = client.query(text, values);
    dieAt("while the server has it");
    return answer;
  }
  return postgresStore({ query });
}

async function main() {
  const store = databaseUrl.startsWith("postgres") ? await openPostgres() : openDynamo();
  async function append(id, seq, entry) {
    isInSnapshot = "snapshot" in entry;
    await store.append(id, seq, entry);
    dieAt("once it has landed");
  }
  await runConversation({
    client: createClient({ endpoint: bedrockUrl }),
    modelId: "us.anthropic.claude-sonnet-4-6",
    compact: { atTokens: 40_000 },
    store: { load: store.load, append },
    conversationId: "c",
    prompt: "Last words. ".repeat(3000),
    promptId: "killed",
  });
}

// The connection would keep a process alive that never came to its moment.
void main().then(() => process.exit());
