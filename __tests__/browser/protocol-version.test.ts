import { AG_UI } from "./clients.js";
import { openShop } from "./shop.js";

test("an AG-UI run starts by naming the version of the protocol", async () => {
  const shop = await openShop(AG_UI, ["Hello."]);
  await shop.tab.send("Hi.");
  const [, first] = /^data: (.*)/.exec(shop.wire());
  expect(JSON.parse(first)).toMatchObject({ type: "RUN_STARTED", protocolVersion: "1.0" });
});
