import { stopRun } from "converse-tools";
import { call } from "../support/helpers.js";
import { BOTH_PROTOCOLS } from "./clients.js";
import { openShop } from "./shop.js";

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  test.each(["look", "refund", "pick"])("a call of %s that a stop closes keeps its input", async (name) => {
    const reply = async () => (await stopRun(shop.store, "c")) && [call("l", name, { cents: 17 })];
    const shop = await openShop(protocol, [reply]);
    await shop.tab.send("Go.");
    expect(shop.tab.calls()).toMatchObject([{ state: "failed" }]);
    await shop.expectSameAfterReload();
  });
});
