import { loadConversation } from "converse-tools";
import { call, resultsIn, said } from "../support/helpers.js";
import { BOTH_PROTOCOLS } from "./clients.js";
import { openShop } from "./shop.js";

describe.each(BOTH_PROTOCOLS)("%s: an external tool that is not in userAnswers", (_, protocol) => {
  async function startJob() {
    const script = [[call("job", "pick", { account: "SECRET" })], "It is done."];
    const shop = await openShop(protocol, script, { userAnswers: [] });
    await shop.tab.send("Start it.");
    return shop;
  }

  test("is an open call to the page, which does not see its input", async () => {
    const shop = await startJob();
    expect(shop.tab.calls()).toMatchObject([{ id: "job", state: "open" }]);
    expect(shop.wire()).not.toContain("SECRET");
    await shop.expectSameAfterReload();
  });

  test("takes its result from the server alone", async () => {
    const shop = await startJob();
    await shop.tab.answer("job", "made up");
    // `useChat` does not post for a call that is not its own, but anyone can.
    if (shop.posts.length === 1)
      await (await shop.post({ ...shop.posts[0], messages: shop.tab.messages() })).text();
    expect(JSON.stringify(shop.posts.at(-1))).toContain("made up");
    expect(await loadConversation(shop.store, "c")).toMatchObject({ state: "paused" });

    await shop.manage({ job: { result: "real" } });
    expect(resultsIn(shop.bedrock.requests[1].messages).map(said)).toEqual(['"real"']);
  });
});
