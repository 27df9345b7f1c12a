import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { after, type TestContext } from "node:test";
import type { PGlite } from "@electric-sql/pglite";
import type { Model } from "../server/agent.js";
import { createApp } from "../server/app.js";
import { createTables, openDatabase } from "../server/database.js";
import { startScriptedModel } from "../server/scripted-model/start.js";
import { createShop, ORDERS, seedOrders } from "../server/shop.js";

// PGlite takes seconds to start, so the tests of one file take turns with one.
let shared: Promise<PGlite> | undefined;
after(async () => (await shared)?.close());

async function emptyDatabase(): Promise<PGlite> {
  const database = await (shared ??= openDatabase());
  await database.exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
  return database;
}

/** The scripted model at full speed, which a test can hold in mid-answer. */
async function startModel() {
  let hold: { words: string; released: Promise<void> } | undefined;
  let written = "";
  const model = await startScriptedModel(async (event) => {
    if (event.messageStart) written = "";
    if (hold && written.includes(hold.words)) await hold.released;
    written += event.contentBlockDelta?.delta?.text ?? "";
  });

  let resume = () => {};
  function holdAfter(words: string): void {
    hold = { words, released: new Promise((resolve) => (resume = resolve)) };
  }
  return { ...model, holdAfter, release: () => resume() };
}

async function serve(model: Model, database: PGlite, port: number) {
  const shop = createShop(database);
  const app = createApp(model, shop, database);
  const server = createServer(app.handle).listen(port, "127.0.0.1");
  await once(server, "listening");
  async function stop() {
    server.close();
    server.closeAllConnections();
    await app.drain();
  }
  return { shop, stop, port: (server.address() as AddressInfo).port };
}

/** A server of its own for one test. With a `folder`, it can be restarted. */
export async function startShop(t: TestContext, { orders = ORDERS, folder = "" } = {}) {
  const model = await startModel();
  let database = await (folder ? openDatabase(folder) : emptyDatabase());
  await createTables(database);
  await seedOrders(database, orders);
  let server = await serve(model, database, 0);

  async function stop() {
    model.release();
    await server.stop();
    if (folder) await database.close();
  }
  t.after(async () => {
    await stop();
    await model.close();
  });

  async function restart(whileDown: () => Promise<unknown>) {
    await stop();
    await whileDown();
    database = await openDatabase(folder);
    server = await serve(model, database, server.port);
  }

  return {
    url: `http://127.0.0.1:${server.port}`,
    shop: server.shop,
    model,
    database,
    restart,
    order: (orderId: string) => server.shop.get({ customerId: "customer-1", orderId }),
  };
}
