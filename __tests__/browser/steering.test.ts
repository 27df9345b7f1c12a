import { loadConversation, steer, stopRun } from "converse-tools";
import { call, image, until } from "../support/helpers.js";
import { AG_UI, ai, BOTH_PROTOCOLS, USE_CHAT } from "./clients.js";
import { openShop } from "./shop.js";

const LOOK = call("l", "look");
const REFUND = call("r", "refund", { cents: 500 });
const STALLED = { content: "Once upon a time", chunkSize: 9, midway: { afterEvents: 2, stallMs: Infinity } };

/** Asks a question, and steers its run while `look` is at work. */
async function steered(protocol, script, { prompt = "In euros.", tabOptions = {} } = {}) {
  const shop = await openShop(protocol, [[LOOK], ...script]);
  shop.tab = await shop.openTab(tabOptions);
  shop.look.run.mockImplementation(() => steer(shop.store, "c", prompt, { promptId: "s" }));
  await shop.tab.send("Look.");
  return shop;
}

const questionsIn = async ({ store }) => (await loadConversation(store, "c")).prompts.length;

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  test("a steering message stands before the reply that took it, and the chat goes on after it", async () => {
    const shop = await steered(protocol, ["Nine euros.", "Welcome."]);
    await shop.expectSameAfterReload();
    await shop.tab.send("Thanks.");
    expect(shop.tab.texts()).toEqual(["Look.", "In euros.", "Nine euros.", "Thanks.", "Welcome."]);
    await shop.expectSameAfterReload();
  });

  test.each([false, true])(
    "an approval works after one, with a trimmed post: %s",
    async (postsNewestOnly) => {
      const shop = await steered(protocol, [[REFUND], "Paid."], { tabOptions: { postsNewestOnly } });
      await shop.tab.approve("r");
      expect(shop.tab.texts()).toEqual(["Look.", "In euros.", "Paid."]);
      expect(await questionsIn(shop)).toBe(1);
      await shop.expectSameAfterReload();
    },
  );

  test("a regenerate after one is of the question", async () => {
    const shop = await steered(protocol, ["Nine euros.", "Nine."]);
    await shop.tab.regenerate();
    expect(shop.tab.texts().at(-1)).toBe("Nine.");
    expect(await questionsIn(shop)).toBe(1);
    await shop.expectSameAfterReload();
  });

  test("a retry of the step keeps it", async () => {
    const broken = { content: "Stale.", midway: { afterEvents: 2, error: "ThrottlingException" } };
    const shop = await steered(protocol, [broken, "Fresh."]);
    expect(shop.tab.texts()).toEqual(["Look.", "In euros.", "Fresh."]);
    await shop.expectSameAfterReload();
  });

  test("one that a guardrail blocks leaves the page again", async () => {
    const shop = await steered(protocol, [{ content: "No.", stopReason: "guardrail_intervened" }, "Nine."]);
    expect(shop.tab.texts()).toEqual(["Look.", "Nine."]);
    await shop.expectSameAfterReload();
  });

  test("one that comes as the model answers is answered too", async () => {
    const model = async (request, next) =>
      (await steer(shop.store, "c", "Shorter.", { promptId: "s" })) && next(request);
    const shop = await openShop(protocol, ["A long tale.", "A tale."], { middleware: [{ model }] });
    await shop.tab.send("A story.");
    expect(shop.tab.texts()).toEqual(["A story.", "A long tale.", "Shorter.", "A tale."]);
    await shop.expectSameAfterReload();
  });

  test.each(["live", "reloaded"])(
    "one that waits beside an approval does not keep a %s page from posting it",
    async (page) => {
      const model = async (request, next) =>
        (await steer(shop.store, "c", "By card.", { promptId: "s" })) && next(request);
      const shop = await openShop(protocol, [[REFUND], "Paid."], { middleware: [{ model }] });
      await shop.tab.send("Refund it.");
      expect(shop.tab.texts()).toEqual(["Refund it.", "By card."]);
      await shop.expectSameAfterReload();
      const tab = page === "live" ? shop.tab : await shop.openTab();
      await tab.approve("r");
      expect(tab.texts()).toEqual(["Refund it.", "By card.", "Paid."]);
      await shop.expectSameAfterReload(tab);
    },
  );

  test("one that a page posts as its question changes nothing", async () => {
    const shop = await steered(protocol, ["Nine euros."]);
    const before = await shop.store.load("c");
    const message = {
      id: "s",
      role: "user",
      content: "In euros.",
      parts: [{ type: "text", text: "In euros." }],
    };
    const response = await shop.post({ ...shop.posts[0], messages: [message] });
    expect(await response.text()).toContain("conflict");
    expect(await shop.store.load("c")).toEqual(before);
  });

  test("a run that stopRun ends keeps its text so far, and finishes with no error", async () => {
    const shop = await openShop(protocol, [STALLED, "A tale."]);
    const sending = shop.tab.send("A story.");
    await until(() => shop.tab.texts().length === 2);
    await steer(shop.store, "c", "Shorter.");
    await stopRun(shop.store, "c");
    await sending;
    expect([shop.tab.state(), shop.tab.error()]).toEqual(["unfinished", undefined]);
    expect(shop.tab.texts()).toEqual(["A story.", "Once upon", "Shorter."]);
    await shop.expectSameAfterReload();
    await shop.tab.regenerate();
    expect(shop.tab.texts()).toEqual(["A story.", "Shorter.", "A tale."]);
    await shop.expectSameAfterReload();
  });
});

const WITH_PHOTO = { prompt: [{ text: "This one." }, image()] };

test("useChat is sent a steering message's files, and accepts them after a reload", async () => {
  const shop = await steered(USE_CHAT, ["Seen."], WITH_PHOTO);
  await shop.expectSameAfterReload();
  await expect(ai.validateUIMessages({ messages: await shop.load() })).resolves.toHaveLength(2);
});

test("AG-UI gets its files with the snapshot that ends a small chat", async () => {
  const shop = await steered(AG_UI, ["Seen."], WITH_PHOTO);
  expect(JSON.stringify(shop.tab.texts())).toContain("image/png");
  await shop.expectSameAfterReload();
});
