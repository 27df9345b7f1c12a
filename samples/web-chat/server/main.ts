import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createClient } from "converse-tools";
import { loadEnv } from "../../support/env.js";
import { fail } from "../../support/model.js";
import { createApp } from "./app.js";
import { createTables, openDatabase } from "./database.js";
import { startScriptedModel } from "./scripted-model/start.js";
import { createShop, seedOrders } from "./shop.js";

async function main() {
  loadEnv();
  const modelId = process.env.BEDROCK_MODEL_ID?.trim();
  if (!modelId)
    console.log("The model is scripted; the tools really run. Set BEDROCK_MODEL_ID to use Bedrock.");
  const model = modelId ? { client: createClient(), modelId } : await startScriptedModel();

  // There is no sign-in, so it stays on loopback.
  const server = createServer().listen(Number(process.env.PORT || 3000), "127.0.0.1");
  await once(server, "listening");

  // The port is taken first, so that a second start fails before it can open the same folder.
  const database = await openDatabase(process.env.DATA_DIR || join(__dirname, "../data"));
  await createTables(database);
  await seedOrders(database);
  const app = createApp(model, createShop(database), database);
  server.on("request", app.handle);
  // Whoever connected meanwhile would wait for ever.
  server.closeAllConnections();

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  console.log(`Customer: ${url}\nManager:  ${url}/manager`);

  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  server.close();
  server.closeAllConnections();
  await app.drain();
  await database.close();
  process.exit();
}

main().catch((error: unknown) => {
  fail(error);
  // The scripted model's endpoint would keep the process alive.
  process.exit();
});
