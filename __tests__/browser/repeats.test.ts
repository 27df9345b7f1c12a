import { loadConversation, memoryStore, stopRun } from "converse-tools";
import { call, until } from "../support/helpers.js";
import { AG_UI, BOTH_PROTOCOLS, USE_CHAT } from "./clients.js";
import { openShop } from "./shop.js";

const LOOK = call("l", "look");
const REFUND = call("r", "refund", { cents: 500 });
const addsNote = {
  run: (options, next) =>
    next({ ...options, prompt: options.prompt && [...options.prompt, { text: "Gold member." }] }),
};

async function expectNoWrites({ store }, act) {
  const before = await store.load("c");
  await act();
  expect(await store.load("c")).toEqual(before);
}
const postAgain = (shop, index) => shop.post(shop.posts[index]).then((response) => response.text());
const idsIn = async ({ store }) =>
  (await loadConversation(store, "c")).prompts.map(({ promptId }) => promptId);

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  test("the same post twice is a repeat, though a hook has added to its prompt", async () => {
    const shop = await openShop(protocol, [[LOOK], "A kettle.", "Welcome."], { middleware: [addsNote] });
    await shop.tab.send("Look.");
    expect(shop.tab.state()).toBe("answered");
    await expectNoWrites(shop, async () => expect(await postAgain(shop, 0)).toContain("A kettle."));
    await shop.tab.send("Thanks.");
    await expectNoWrites(shop, () => postAgain(shop, 0));
  });

  test("a repeat that waits for its run does not undo a stop of that run", async () => {
    const inner = memoryStore();
    const load = jest.fn(inner.load);
    const shop = await openShop(protocol, [[LOOK]], { store: { load, append: inner.append } });
    let repeating;
    shop.look.run.mockImplementation(async () => {
      load.mockClear();
      repeating = postAgain(shop, 0);
      await until(() => load.mock.calls.length > 2);
      await stopRun(inner, "c");
    });
    await shop.tab.send("Email all customers.");
    await repeating;
    expect([shop.bedrock.requests.length, (await loadConversation(inner, "c")).state]).toEqual([
      1,
      "unfinished",
    ]);
  });

  test("an idle tab cannot regenerate away another tab's refund", async () => {
    const shop = await openShop(protocol, ["Hello.", [REFUND], "Paid."]);
    await shop.tab.send("Hi.");
    const other = await shop.openTab();
    await other.send("Refund it.");
    await other.approve("r");
    await expectNoWrites(shop, () => shop.tab.regenerate());
    expect(shop.tab.error()).toBe("conflict");
    expect(shop.tab.texts()).toEqual(["Hi.", "Hello."]);
  });

  test("an edit goes back only from the newest question that the store has", async () => {
    const shop = await openShop(protocol, ["One.", "Two.", "Three.", "Four."]);
    await shop.tab.send("First.");
    await shop.tab.send("Second.");
    await (await shop.openTab()).send("Third.");
    const [, second, third] = await idsIn(shop);
    await expectNoWrites(shop, () => shop.tab.edit(0, "Other.", { newestId: second }));
    expect(shop.tab.error()).toBe("conflict");
    await shop.tab.edit(0, "Other.", { newestId: third });
    expect(shop.tab.texts()).toEqual(["Other.", "Four."]);
  });

  test("a newestId that is no id gets a 400", async () => {
    const shop = await openShop(protocol, ["One."]);
    await shop.tab.send("First.");
    expect((await shop.post({ ...shop.posts[0], newestId: 1, forwardedProps: { newestId: 1 } })).status).toBe(
      400,
    );
  });

  test("the model is told that a request was stopped, apart from the next one", async () => {
    const shop = await openShop(protocol, [{ content: "Sent.", stallMs: Infinity }, "Noon."]);
    const sending = shop.tab.send("Email all customers.");
    await until(() => shop.bedrock.requests.length > 0);
    await shop.tab.stop();
    await sending;
    await until(async () => (await loadConversation(shop.store, "c")).state === "unfinished");
    await shop.tab.send("What time is it?");
    expect(shop.bedrock.requests[1].messages.map(({ content }) => content[0].text)).toEqual([
      "Email all customers.",
      expect.stringContaining("stopped"),
      "What time is it?",
    ]);
  });

  test("a result for a call that a new question overtook is ignored, and is not posted again", async () => {
    const shop = await openShop(protocol, [[call("d", "pick")], "Fine."]);
    await shop.tab.send("Deliver it.");
    await shop.tab.send("Never mind.");
    await expectNoWrites(shop, () => shop.tab.answer("d", "Friday"));
    expect(shop.posts.length).toBeLessThanOrEqual(3);
  });

  test("files keep their names after a reload, and Bedrock gets legal ones", async () => {
    const shop = await openShop(protocol, ["Seen.", "Seen again."], { cache: false });
    await shop.tab.send("See.", [
      { mediaType: "application/pdf", filename: "領収書.pdf", base64: "JVBERi0=" },
      { mediaType: "application/pdf", filename: "請求書.pdf", base64: "JVBERi0=" },
      { mediaType: "image/png", filename: "写真.png", base64: "iVBORw0KGgo=" },
    ]);
    await shop.expectSameAfterReload();
    const tab = await shop.openTab();
    await tab.regenerate();
    expect(JSON.stringify(await shop.load())).toMatch(/領収書\.pdf.*請求書\.pdf.*写真\.png/);
    expect(shop.bedrock.refusals()).toEqual([]);
    const [first, second] = shop.bedrock.requests[1].messages[0].content;
    expect([first, second]).toEqual(
      ["Document", "Document (2)"].map((name) => ({
        document: { format: "pdf", name, source: expect.anything() },
      })),
    );
  });
});

test("an idle useChat tab cannot regenerate away another tab's edit", async () => {
  const shop = await openShop(USE_CHAT, ["Hello.", "Edited."]);
  await shop.tab.send("Hi.");
  await (await shop.openTab()).edit(0, "Other.");
  await expectNoWrites(shop, () => shop.tab.regenerate());
  expect(shop.tab.error()).toBe("conflict");
});

test("useChat may regenerate an older answer that it names", async () => {
  const shop = await openShop(USE_CHAT, ["One.", "Two.", "Three."]);
  await shop.tab.send("First.");
  await shop.tab.send("Second.");
  await shop.tab.client.regenerate({ messageId: shop.tab.messages()[1].id });
  expect(shop.tab.texts()).toEqual(["First.", "Three."]);
});

test("any old AG-UI post, with its runId, is a repeat", async () => {
  const shop = await openShop(AG_UI, [[LOOK], "One.", "Two.", "Three.", "Four."]);
  const acts = [
    (tab) => tab.send("First."),
    (tab) => tab.regenerate(),
    (tab) => tab.edit(0, "Other."),
    (tab) => tab.send("Second."),
  ];
  const sent = [];
  for (const act of acts) {
    await act(shop.tab);
    sent.push(shop.posts.length - 1);
    for (const index of sent)
      await expectNoWrites(shop, async () => expect(await postAgain(shop, index)).toContain("RUN_FINISHED"));
  }
  expect(shop.tab.texts()).toEqual(["Other.", "Three.", "Second.", "Four."]);
});
