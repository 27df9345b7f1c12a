import { once } from "node:events";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { createApp } from "../server/app.js";
import { startScriptedModel } from "../server/model.js";
import { createShop, ORDERS } from "../server/shop.js";

/** A server of its own for one test. */
export async function startShop(t: TestContext, { orders = ORDERS, msPerEvent = 2 } = {}) {
  const model = await startScriptedModel(msPerEvent);
  const shop = createShop(orders);
  const server = createApp(model, shop).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(async () => {
    server.close();
    server.closeAllConnections();
    await model.close();
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    shop,
    modelRequests: model.requests,
    order: (orderId: string) => shop.get({ customerId: "customer-1", orderId }),
  };
}
