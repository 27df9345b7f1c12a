import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import {
  createClient,
  runConversation,
  streamConversation,
  type ConversationOptions,
  type ConversationResult,
} from "converse-tools";
import { startLocalBedrock } from "converse-tools/testing";
import { traitsOf } from "../../lib/bedrock/families/families.js";
import { probesFor, type Probe } from "./probes.js";
import { record } from "./recorder.js";
import { standInFor } from "./stand-in.js";
import { judge } from "./verdict.js";

const USAGE = "Usage: npm run live -- MODEL_ID [--record DIR] [--local]";
const TOKEN_BUDGET = 100_000;
const MAX_TOKENS = 2048;

async function main(): Promise<void> {
  const { values: flags, positionals } = parseArgs({
    options: { record: { type: "string" }, local: { type: "boolean" } },
    allowPositionals: true,
  });
  const [modelId] = positionals;
  if (!modelId || positionals.length > 1) throw new Error(USAGE);
  if (flags.record) mkdirSync(flags.record, { recursive: true });
  const traits = traitsOf(modelId);
  const probes = probesFor(modelId);
  const target = flags.local
    ? "the local endpoint, which says nothing about the real model"
    : configuredTarget();
  console.log(`${probes.length} conversations with ${modelId}, against ${target}.`);
  console.log(`They may spend ${TOKEN_BUDGET} tokens, and the one step that crosses that line.`);

  let spent = 0;
  for (const [index, probe] of probes.entries()) {
    if (spent >= TOKEN_BUDGET) throw new Error("The token budget is spent.");
    const local = flags.local ? await startLocalBedrock(standInFor(probe), { cache: true }) : undefined;
    // A client learns from refusals, so a shared one would hide them from later conversations.
    const client = local?.client ?? createClient();
    const exchanges = record(client);
    const outcome = await hold(probe, { client, modelId, tokenBudget: TOKEN_BUDGET - spent }).catch(
      (error: Error & Partial<ConversationResult>) => error,
    );
    client.destroy();
    await local?.close();
    spent += outcome.usage?.totalTokens ?? 0;

    if (flags.record) {
      const file = `${modelId.replace(/^.*\//, "")} ${probe.name}`.replace(/\W+/g, "-");
      writeFileSync(
        join(flags.record, `${file}.json`),
        JSON.stringify({ against: flags.local ? "local" : "live", exchanges }, null, 2),
      );
    }
    const { kind, evidence } = judge(probe, traits, outcome, exchanges);
    const columns = probe.traits.map((name) => ` (${name}: ${traits[name]})`).join("");
    console.log([`${kind}  ${probe.name}${columns}`, ...new Set(evidence)].join("\n           "));
    if (kind === "differs" || kind === "unclear") process.exitCode = 1;
    if (index === 0 && outcome instanceof Error)
      throw new Error("The plainest request failed, so no more were sent.");
  }
  console.log(`Spent ${spent} tokens against ${target}.`);
}

function configuredTarget(): string {
  const url = process.env.AWS_ENDPOINT_URL_BEDROCK_RUNTIME ?? process.env.AWS_ENDPOINT_URL;
  return url ? new URL(url).host : "Amazon Bedrock";
}

async function hold(probe: Probe, shared: ConversationOptions): Promise<ConversationResult> {
  const options = { ...shared, ...probe.options, maxSteps: 3, inferenceConfig: { maxTokens: MAX_TOKENS } };
  if (!probe.isStreamed) return runConversation(options);
  for await (const event of streamConversation(options)) if (event.type === "end") return event.result;
  throw new Error("The stream had no end event.");
}

main().catch((error: unknown) => {
  console.error(String(error));
  process.exitCode = 1;
});
