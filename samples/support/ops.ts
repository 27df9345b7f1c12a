// What the operations sample works on: a folder with a long log, two MCP servers, and Bedrock or a stand-in for it.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createClient } from "converse-tools";
import { loadEnv } from "./env.js";
import { fail } from "./model.js";
import { startStandIns } from "./ops-script.js";

const QUESTION = "Why did the deploy fail? Its log is deploy.log.";

type Models = Awaited<ReturnType<typeof startStandIns>>;
type Setting = Omit<Models, "close"> & { servers: Record<"files" | "ops", Client>; question: string };

export function runOpsSample(sample: (setting: Setting) => Promise<void>): void {
  async function main() {
    loadEnv();
    const { close, ...models } = realModels() ?? (await startStandIns());
    const folder = mkdtempSync(join(tmpdir(), "ops-"));
    writeFileSync(join(folder, "deploy.log"), deployLog());
    const [files, ops] = await Promise.all([connect("filesystem", folder), connect("everything")]);
    try {
      console.log(QUESTION);
      await sample({ ...models, servers: { files, ops }, question: QUESTION });
    } finally {
      await Promise.all([files.close(), ops.close(), close()]);
      rmSync(folder, { recursive: true });
    }
  }
  main().catch(fail);
}

function realModels(): Models | undefined {
  const setting = (name: string) => process.env[name]?.trim() || undefined;
  const modelId = setting("BEDROCK_MODEL_ID");
  const guardrailIdentifier = setting("GUARDRAIL_ID");
  if (!modelId) return undefined;
  if (!guardrailIdentifier) throw new Error("Set GUARDRAIL_ID too. Having the 3 MB log checked costs money.");
  return {
    client: createClient(),
    otherRegion: createClient({ region: setting("FALLBACK_REGION") ?? "us-west-2" }),
    modelId,
    cheapModelId: setting("CHEAP_MODEL_ID") ?? modelId,
    guardrail: { guardrailIdentifier, guardrailVersion: setting("GUARDRAIL_VERSION") ?? "DRAFT" },
    close: () => Promise.resolve(),
  };
}

function deployLog(): string {
  const lines = Array.from({ length: 75_000 }, (_, index) => `INFO uploaded asset ${index} to the bucket`);
  return [...lines, "ERROR disk full on build-7, paged oncall@example.com"].join("\n");
}

async function connect(server: string, ...args: string[]): Promise<Client> {
  const entry = require.resolve(`@modelcontextprotocol/server-${server}/dist/index.js`);
  const client = new Client({ name: "converse-tools-sample", version: "1.0.0" });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [entry, ...args], stderr: "ignore" }),
  );
  return client;
}
