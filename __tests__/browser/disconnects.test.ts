import { loadTranscript, stopRun } from "converse-tools";
import { call, until } from "../support/helpers.js";
import { BOTH_PROTOCOLS } from "./clients.js";
import { openShop } from "./shop.js";

const LOOK = call("l", "look");
const STALLED = { content: "Once upon a time", chunkSize: 9, midway: { afterEvents: 2, stallMs: Infinity } };
const QUESTION = { id: "q", role: "user", content: "Go.", parts: [{ type: "text", text: "Go." }] };
const BODY = { id: "c", threadId: "c", runId: "1", messages: [QUESTION] };
const newestIn = async ({ store }) => (await loadTranscript(store, "c")).exchanges.at(-1);

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  async function open(script, settings = {}) {
    const handedOver = [];
    const waitUntil = (work) => handedOver.push(work);
    const shop = await openShop(protocol, script, { onDisconnect: "continue", waitUntil, ...settings });
    return { ...shop, handedOver };
  }

  test("a run outlives its page, and waitUntil holds all of it", async () => {
    const shop = await open([[LOOK], "A kettle."]);
    const look = shop.holdLook();
    const sending = shop.tab.send("Look.");
    await look.started;
    await shop.tab.stop();
    await sending;
    look.finish();
    await shop.handedOver[0];
    expect((await shop.openTab()).texts()).toEqual(["Look.", "A kettle."]);
  });

  test("cancelling the body at once resolves only when the answer is saved", async () => {
    const shop = await open([[LOOK], "A kettle."]);
    const { body } = protocol.chatResponse(BODY, shop.options);
    expect(shop.handedOver).toHaveLength(1);
    await body.cancel();
    expect((await newestIn(shop)).state).toBe("answered");
  });

  test("a reader that takes nothing does not hold the run back", async () => {
    const shop = await open([{ content: [{ text: "a".repeat(500) }, LOOK], chunkSize: 1 }, "A kettle."]);
    protocol.chatResponse(BODY, shop.options);
    await shop.handedOver[0];
    expect((await newestIn(shop)).state).toBe("answered");
  });

  test("once its page has left it saves its text so far, and stopRun ends it", async () => {
    const shop = await open([STALLED]);
    const cancelled = protocol.chatResponse(BODY, shop.options).body.cancel();
    await until(async () => (await newestIn(shop))?.draftText);
    const tab = await shop.openTab();
    expect([tab.state(), tab.texts()]).toEqual(["running", ["Go.", "Once upon"]]);
    await stopRun(shop.store, "c", { promptId: "q" });
    await cancelled;
    expect(await newestIn(shop)).toMatchObject({ state: "unfinished", stoppedText: "Once upon" });
  });

  test("a run that nobody leaves makes no more writes", async () => {
    const slow = { content: "Once upon a time", chunkSize: 4, paceMs: 300 };
    const entries = ["stop", "continue"].map(async (onDisconnect) => {
      const shop = await open([slow], { onDisconnect });
      await shop.tab.send("A story.");
      return (await shop.store.load("c")).length;
    });
    expect(await Promise.all(entries)).toEqual([2, 2]);
  });

  test("a failure after the page has left reaches onError, and waitUntil's promise resolves", async () => {
    const onError = jest.fn();
    const shop = await open([{ error: { name: "AccessDeniedException", message: "No." } }], { onError });
    await protocol.chatResponse(BODY, shop.options).body.cancel();
    await shop.handedOver[0];
    expect(onError.mock.calls).toMatchObject([[{ code: "access_denied" }]]);
  });
});
