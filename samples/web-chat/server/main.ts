import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { createClient } from "converse-tools";
import { loadEnv } from "../../support/env.js";
import { fail } from "../../support/model.js";
import { createApp } from "./app.js";
import { startScriptedModel } from "./model.js";
import { createShop } from "./shop.js";

async function main() {
  loadEnv();
  const modelId = process.env.BEDROCK_MODEL_ID?.trim();
  if (!modelId)
    console.log("The model is scripted; the tools really run. Set BEDROCK_MODEL_ID to use Bedrock.");
  const model = modelId ? { client: createClient(), modelId } : await startScriptedModel();

  // There is no sign-in, so it stays on loopback.
  const server = createApp(model, createShop()).listen(Number(process.env.PORT || 3000), "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  console.log(`Customer: ${url}\nManager:  ${url}/manager`);
}

main().catch((error: unknown) => {
  fail(error);
  // The scripted model's endpoint would keep the process alive.
  process.exit();
});
