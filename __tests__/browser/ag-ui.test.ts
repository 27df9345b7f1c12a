import { loadConversation, toolContent } from "converse-tools";
import { call, resultsIn, thought, until } from "../support/helpers.js";
import { AG_UI, asJson } from "./clients.js";
import { openShop } from "./shop.js";

const LOOK = call("l", "look", { order: 17 });
const REFUND = call("r", "refund", { cents: 500 });
const PNG = "iVBORw0KGgo=";
const breaking = (content, afterEvents, error = "ThrottlingException") => ({
  content,
  midway: { afterEvents, error },
});
/** It makes a chat too large for a snapshot. */
const LONG = "Words. ".repeat(10_000);
const open = (script, settings?) => openShop(AG_UI, script, settings);

test("tool steps and an approval leave exactly the messages of a reload, with no snapshot", async () => {
  const script = [[thought("Hm."), { text: "Looking." }, LOOK], [REFUND], "Done."];
  const shop = await open(script, { showReasoning: true });
  await shop.tab.send("Go.");
  await shop.tab.approve("r");
  expect(asJson(shop.tab.messages())).toEqual(await shop.load());
  expect(shop.wire()).not.toContain("SNAPSHOT");
});

test("a new message shows what came of the approval that it closed", async () => {
  const shop = await open([[LOOK, REFUND], "Left as it is."]);
  await shop.tab.send("Refund it.");
  await shop.tab.send("Never mind.");
  expect(shop.tab.isOutOfStep()).toBe(false);
  await shop.expectSameAfterReload();
});

test("a new message after a stop completes the stopped exchange", async () => {
  const stalled = {
    content: "Once upon a time",
    chunkSize: 9,
    midway: { afterEvents: 2, stallMs: Infinity },
  };
  const shop = await open([stalled, "Hello."]);
  const sending = shop.tab.send("A story.");
  await until(() => shop.tab.texts().length === 2);
  await shop.tab.stop();
  await sending;
  await until(async () => (await loadConversation(shop.store, "c")).state === "unfinished");
  await shop.tab.send("Hi.");
  expect(asJson(shop.tab.messages())).toEqual(await shop.load());
});

test("a step that retries have taken back twice can still be approved in a later run", async () => {
  const step = [thought("Hm."), { text: "Shall I?" }, REFUND];
  const shop = await open([breaking(step, 8), breaking(step, 8), step, "Paid."], { showReasoning: true });
  await shop.tab.send("Refund it.");
  expect(shop.wire()).toContain(":0~3");
  await shop.tab.approve("r");
  expect(shop.tab.texts()).toEqual(["Refund it.", "Shall I?", "Paid."]);
  await shop.expectSameAfterReload();
});

test("in a large chat, a tab that missed an exchange keeps its messages, and is told that it is out of step", async () => {
  const shop = await open(["One.", "Two.", "Three."]);
  await shop.tab.send(LONG);
  await (await shop.openTab()).send("Second.");
  await shop.tab.send("Third.");
  expect(shop.tab.texts()).toEqual([LONG, "One.", "Third.", "Three."]);
  expect(shop.tab.isOutOfStep()).toBe(true);
});

test("in a large chat, a tab that missed the answer after a manager's decision is shown the result, and told of the rest", async () => {
  const shop = await open([[call("p", "pay", { cents: 90_000 })], "Paid.", "Welcome."]);
  await shop.tab.send(LONG);
  await shop.manage({ p: { approved: true } });
  await shop.tab.send("Thanks.");
  expect(shop.tab.calls()).toMatchObject([{ state: "done" }]);
  expect(shop.tab.isOutOfStep()).toBe(true);
});

test("a tab that runs again after another tab has regenerated gets the new answer", async () => {
  const shop = await open([[LOOK], "A kettle.", "A pot."]);
  await shop.tab.send("Look.");
  await (await shop.openTab()).regenerate();
  await shop.tab.client.runAgent();
  expect(shop.tab.texts()).toEqual(["Look.", "A pot."]);
  await shop.expectSameAfterReload();
});

test("a result that is too large for an event is left out, and the run goes on", async () => {
  const shop = await open([[LOOK], "Three photos."]);
  const bytes = Buffer.concat([Buffer.from(PNG, "base64"), Buffer.alloc(2_800_000)]);
  shop.look.run.mockReturnValue(toolContent(Array(3).fill({ image: { format: "png", source: { bytes } } })));
  await shop.tab.send("Look.");
  expect(shop.tab.texts()).toEqual(["Look.", "Three photos."]);
  expect(shop.tab.isOutOfStep()).toBe(true);
});

describe("a tool message with parts", () => {
  async function resultFor(source) {
    const shop = await open([[call("d", "pick")], "Seen."]);
    await shop.tab.send("Take a photo.");
    const content = [
      { type: "text", text: "The door." },
      { type: "image", source },
    ];
    shop.tab.client.addMessage({ id: "own-id", role: "tool", toolCallId: "d", content });
    await shop.tab.client.runAgent();
    expect(shop.tab.messages().filter(({ role }) => role === "tool")).toHaveLength(1);
    return resultsIn(shop.bedrock.requests[1].messages)[0];
  }

  test("gives the model its text and its image", async () => {
    const result = await resultFor({ type: "data", value: PNG, mimeType: "image/png" });
    expect(result.content).toMatchObject([{ text: "The door." }, { image: { format: "png" } }]);
  });

  test("fails its call if a file is at a URL", async () => {
    const result = await resultFor({ type: "url", value: "http://127.0.0.1:9/a.png" });
    expect(result.status).toBe("error");
  });
});
