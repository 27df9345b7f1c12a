import { call } from "../support/helpers.js";
import { BOTH_PROTOCOLS } from "./clients.js";
import { openShop } from "./shop.js";

const RESEARCH = call("a", "research", { task: "See to it." });
const REFUND = call("r", "refund", { cents: 500 });
const USERS = { userApproves: ["research/refund"] };

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  async function paused(innerCalls, settings, rest = ["Seen to.", "Done."]) {
    const shop = await openShop(protocol, [[RESEARCH], innerCalls, ...rest], settings);
    await shop.tab.send("Go.");
    await shop.expectSameAfterReload();
    return shop;
  }

  test.each(["live", "reloaded"])("a %s page approves a sub-agent's call", async (page) => {
    const shop = await paused([REFUND], { ...USERS, showTools: ["research", "research/refund"] });
    const tab = page === "live" ? shop.tab : await shop.openTab();
    expect(tab.calls()).toContainEqual({ id: "a/r", state: "needs_approval", input: { cents: 500 } });
    expect(JSON.stringify(tab.messages())).toContain("research/refund");
    await tab.approve("a/r");
    expect(shop.refund.run).toHaveBeenCalledTimes(1);
    expect(tab.calls()).toMatchObject([
      { id: "a", state: "done" },
      { id: "a/r", state: "done", output: { paid: 500 } },
    ]);
    expect(shop.posts).toHaveLength(2);
    await shop.expectSameAfterReload(tab);
  });

  test("a sub-agent may ask twice, and be refused", async () => {
    const shop = await paused([REFUND], USERS, [[call("s", "refund", { cents: 1 })], "Seen to.", "Done."]);
    await shop.tab.approve("a/r");
    await shop.expectSameAfterReload();
    await shop.tab.refuse("a/s");
    expect(shop.tab.calls().map(({ state }) => state)).toEqual(["done", "done", "denied"]);
    expect(shop.refund.run).toHaveBeenCalledTimes(1);
    await shop.expectSameAfterReload();
  });

  test.each([
    ["research/refund", [{ cents: 200 }]],
    ["refund", []],
  ])("with userEdits of %s, the edits that run are %j", async (name, edits) => {
    const shop = await paused([REFUND], { ...USERS, userEdits: [name] });
    await shop.tab.approve("a/r", { cents: 200 });
    expect(shop.refund.run.mock.calls.map(([input]) => input).filter(({ cents }) => cents === 200)).toEqual(
      edits,
    );
  });

  test("the page answers a sub-agent's external call", async () => {
    const shop = await paused([call("d", "pick")], { showTools: ["research"] });
    await shop.tab.answer("a/d", "Friday");
    expect(JSON.stringify(shop.bedrock.requests[2].messages)).toContain("Friday");
    expect(shop.tab.texts()).toEqual(["Go.", "Done."]);
    expect(shop.posts).toHaveLength(2);
  });

  test("under a bare name its approval is the server's, and blocks a new question", async () => {
    const shop = await paused([REFUND], { userApproves: ["refund"], showTools: ["refund", "research"] });
    expect(shop.tab.calls().at(-1)).toEqual({ id: "a/r", state: "open", input: {} });
    const [question] = shop.posts[0].messages;
    const part = { toolCallId: "a/r", state: "approval-responded", approval: { approved: true } };
    const resume = [{ interruptId: "a/r", status: "resolved", payload: { approved: true } }];
    const messages = [question, { id: "x", role: "assistant", parts: [part] }];
    await (await shop.post({ ...shop.posts[0], messages, resume })).text();
    await shop.tab.send("Thanks.");
    expect(shop.tab.error()).toBe("conflict");
    expect(shop.refund.run).not.toHaveBeenCalled();
  });

  test("a refund that it paid stays on the page when the question is edited", async () => {
    const shop = await paused([REFUND], USERS, ["Seen to.", "Done.", "Hello."]);
    await shop.tab.approve("a/r");
    await shop.tab.edit(0, "Hi.");
    expect(shop.tab.calls().at(-1)).toMatchObject({ id: "a/r", state: "done", earlier: true });
    await shop.expectSameAfterReload();
  });

  test.each([
    ["secret", false],
    ["research/secret", true],
  ])("with showTools of %s, its progress shows an inner call: %s", async (name, isShown) => {
    const shop = await paused([call("s", "secret", { key: "SECRET-INPUT" })], {
      showTools: ["research", name],
    });
    expect(["SECRET-INPUT", "SECRET-RESULT"].map((text) => shop.wire().includes(text))).toEqual([
      isShown,
      isShown,
    ]);
  });
});
