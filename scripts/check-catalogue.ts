// Usage: npm run check:catalogue -- FILE, where FILE holds { tools: [{ name, description, inputSchema }] }.
import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import { createToolbox, runConversation, type Schema } from "converse-tools";
import { startLocalBedrock } from "converse-tools/testing";

process.env.AWS_EC2_METADATA_DISABLED = "true";

interface Listed {
  name: string;
  description?: string;
  inputSchema: Schema;
}

/** Each tool compiles, is shown as valid 2020-12, strict or not, and is accepted by the local endpoint's Claude. */
async function main(file: string | undefined): Promise<void> {
  if (!file) throw new Error("Give a catalogue of tools: npm run check:catalogue -- FILE");
  const { tools } = JSON.parse(readFileSync(file, "utf8")) as { tools: Listed[] };
  const bedrock = await startLocalBedrock(() => "Accepted.");
  const ajv = new Ajv2020({ strict: false, logger: false });
  let failed = 0;
  for (const listed of tools) {
    const name = listed.name.replace(/[^\w-]/g, "_").slice(0, 64);
    try {
      for (const strict of [false, true]) {
        const toolbox = createToolbox([{ ...listed, name, strict, run: () => null }]);
        await toolbox.compile();
        ajv.compile(toolbox.toolConfig.tools?.[0]?.toolSpec?.inputSchema?.json as object);
        const modelId = "us.anthropic.claude-sonnet-4-6";
        await runConversation({ client: bedrock.client, modelId, toolbox, prompt: "Hello." });
        const refusal = bedrock.requests.splice(0).find((request) => request.refusal)?.refusal;
        if (refusal) throw new Error(refusal);
      }
    } catch (error) {
      failed++;
      process.exitCode = 1;
      console.error(`FAIL ${listed.name}: ${String(error)}`);
    }
  }
  await bedrock.close();
  console.log(`tools: ${tools.length - failed} passed, ${failed} failed`);
}

main(process.argv[2]).catch((error: unknown) => {
  console.error(String(error));
  process.exitCode = 1;
});
