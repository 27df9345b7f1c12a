import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { attach, button, PHOTO, say, sees, stopCatchingUp, transcript, visit } from "./chromium.js";

const PDF = { name: "receipt.pdf", mimeType: "application/pdf", buffer: Buffer.from("%PDF-1.4") };

test("an answer goes on through a reload and a lost connection", async (t) => {
  const { page, model } = await visit(t);
  model.holdAfter("I am a scripted");
  await say(page, "Hello");
  await sees(page, "I am a scripted");
  await page.reload();
  await sees(page, "I am a scripted");
  await page.context().setOffline(true);
  await sees(page, "We cannot reach the shop");
  model.release();
  await page.context().setOffline(false);
  assert.match(await transcript(page), /I am a scripted[^]*anything larger/);
  assert.equal(model.requests.length, 1);
});

test("a double click sends one message, and Stop keeps the text so far", async (t) => {
  const { page, model } = await visit(t);
  model.holdAfter("I am a scripted");
  await page.getByLabel("Message").fill("Hello");
  await button(page, "Send").dblclick();
  await sees(page, "I am a scripted");
  await sees(page, "Working on it");
  await button(page, "Stop").click();
  await sees(page, "This answer was not finished.");
  model.release();
  await page.reload();
  assert.match(await transcript(page), /Hello\s+I am a scripted\s*$/);

  await button(page, "Regenerate").click();
  await sees(page, "anything larger");
  assert.equal((await transcript(page)).match(/Hello|I am a scripted/g)?.length, 2);
});

test("a message that is added while the agent works is answered too", async (t) => {
  const { page, model } = await visit(t);
  model.holdAfter("I am a scripted");
  await say(page, "Hello");
  await sees(page, "I am a scripted");
  await Promise.all([page.waitForResponse("**/steer"), say(page, "Where is order 18?")]);
  await sees(page, "Not read yet");
  model.release();
  await sees(page, "is on its way");
  assert.equal((await transcript(page)).match(/Where is order 18/g)?.length, 1);
});

test("a refund that is confirmed offline is called not sent, and is paid once when sent again", async (t) => {
  const { page, order } = await visit(t);
  await say(page, "Refund $5 of order 17");
  await button(page, "Confirm refund").waitFor();
  await page.context().setOffline(true);
  await button(page, "Confirm refund").press("Enter");
  await sees(page, "Not sent");
  assert.equal(await page.evaluate("document.activeElement.ariaLabel"), "Refund");
  await page.context().setOffline(false);
  await button(page, "Send again").click();
  await sees(page, "$5.00 is on its way");
  assert.equal((await order("17")).refundedCents, 500);
});

test("text and files outlive a reload, a failed send and another chat", async (t) => {
  const { page, model } = await visit(t);
  await attach(page, PHOTO);
  await button(page, "Remove lid.png").waitFor();
  await attach(page, { ...PDF, name: "blank.pdf", buffer: Buffer.alloc(0) }, PDF);
  await sees(page, "blank.pdf is empty.");
  await page.getByLabel("Message").fill("Look at these");
  await page.reload();
  await sees(page, "My teapot leaks");

  await page.context().setOffline(true);
  await button(page, "Send").click();
  await sees(page, "Not sent");
  await page.context().setOffline(false);
  await button(page, "New chat").click();
  await page.reload();
  await button(page, "Orders & chats").click();
  await page.getByRole("link", { name: "Draft" }).click();
  await button(page, "Send again").click();
  await sees(page, "I have your file");
  const sent = model.requests[0]?.messages[0]?.content?.flatMap((block) => block.text ?? Object.keys(block));
  assert.deepEqual(sent?.sort(), ["Look at these", "document", "image"]);
});

test("an edit keeps the draft, outlives a failed send, and leaves a paid refund in view", async (t) => {
  const { page, order } = await visit(t);
  await say(page, "Refund $5 of order 17");
  await button(page, "Confirm refund").click();
  await sees(page, "on its way back");
  await page.getByLabel("Message").fill("A draft");
  await button(page, "Edit").click();
  await sees(page, "Editing.");

  await page.context().setOffline(true);
  await say(page, "Please refund $5 of order 17");
  await sees(page, "Not sent");
  await sees(page, "on its way back");
  assert.equal(await page.getByLabel("Message").inputValue(), "A draft");
  await page.context().setOffline(false);
  await button(page, "Send again").click();
  await sees(page, "I have already refunded $5.00");
  await page.getByRole("region", { name: "Refund" }).getByText("Paid").waitFor();
  assert.equal((await order("17")).refundedCents, 500);
});

test("an edit that was not sent keeps its text, and stays an edit", async (t) => {
  const { page } = await visit(t);
  await say(page, "Where is order 17?");
  await transcript(page);
  await page.context().setOffline(true);
  await button(page, "Edit").click();
  await sees(page, "Editing.");
  await say(page, "Where is order 18?");
  await sees(page, "Not sent");

  await button(page, "Edit").click();
  await sees(page, "Editing.");
  assert.equal(await page.getByLabel("Message").inputValue(), "Where is order 18?");
  assert.ok(await button(page, "Rewrite").isDisabled());
  await button(page, "Cancel").click();

  await button(page, "Rewrite").click();
  await page.context().setOffline(false);
  await button(page, "Send").click();
  await sees(page, "is on its way");
  assert.doesNotMatch(await transcript(page), /Where is order 17/);
});

test("a tab that is behind can neither drop newer turns nor cancel a refund, and keeps its text", async (t) => {
  const { page, url } = await visit(t);
  await say(page, "Where is order 17?");
  await transcript(page);
  const behind = await page.context().newPage();
  await behind.goto(url);
  await transcript(behind);
  await stopCatchingUp(behind);
  await say(page, "Refund order 17");
  await sees(page, "A manager is deciding");

  await button(behind, "Regenerate").click();
  await sees(behind, "The chat had moved on");
  await say(behind, "Thanks");
  await button(behind, "Rewrite").click();
  assert.equal(await behind.getByLabel("Message").inputValue(), "Thanks");
  await behind.unrouteAll({ behavior: "wait" });
  await sees(behind, "A manager is deciding");
});

test("older messages load on request", async (t) => {
  const { page, url } = await visit(t);
  const id = randomUUID();
  for (let number = 1; number <= 11; number++) {
    const messages = [
      { id: `m${number}`, role: "user", parts: [{ type: "text", text: `Hello ${number}.` }] },
    ];
    const headers = { "content-type": "application/json" };
    await (
      await fetch(`${url}/api/chat`, { method: "POST", headers, body: JSON.stringify({ id, messages }) })
    ).text();
  }
  await page.goto(`${url}/#${id}`);
  assert.doesNotMatch(await transcript(page), /Hello 1\./);
  await button(page, "Show older messages").click();
  await sees(page, "Hello 1.");
});
