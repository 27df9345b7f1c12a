import assert from "node:assert/strict";
import { test } from "node:test";
import { openDays } from "../server/shop.js";
import { attach, button, PHOTO, say, sees, stopCatchingUp, transcript, visit } from "./chromium.js";

test("a customer picks a day, confirms a small refund, and gets the amount that a manager sets", async (t) => {
  const { page, order, openManager } = await visit(t);

  await button(page, "Pick a delivery date").click();
  await sees(page, "Your turn");
  await page.reload();
  await page.getByRole("region", { name: "Delivery date" }).getByRole("button").nth(1).click();
  await sees(page, "That is booked.");
  assert.equal((await order("18")).deliveryDate, openDays()[1]);

  await button(page, "Refund $5").click();
  await button(page, "Confirm refund").waitFor();
  assert.equal((await order("17")).refundedCents, 0);
  await button(page, "Confirm refund").click();
  await sees(page, "$5.00 is on its way");

  await button(page, "My teapot leaks").click();
  await sees(page, "A manager is deciding");
  await page.reload();
  await sees(page, "A manager is deciding");
  await sees(page, "With a manager");
  assert.equal(await button(page, "Confirm refund").count(), 0);
  assert.equal((await order("17")).refundedCents, 500);

  const manager = await openManager();
  await manager.getByLabel("Amount in dollars").fill("20");
  await button(manager, "Approve").click();
  await sees(manager, "Paid $20.00");
  await sees(page, "$20.00 is on its way");
  await page.getByRole("region", { name: "Refund" }).getByText("$20.00").waitFor();
  assert.equal((await order("17")).refundedCents, 2500);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375);
});

test("a reload draws the same chat as the stream did", async (t) => {
  const { page } = await visit(t);
  await say(page, "Refund $5 of order 17");
  await button(page, "Confirm refund").click();
  await sees(page, "on its way back");
  const streamed = await transcript(page);
  await page.reload();
  assert.equal(await transcript(page), streamed);
});

test("a refund that the customer or a manager declines is not paid", async (t) => {
  const { page, order, openManager } = await visit(t);
  await say(page, "Refund $5 of order 17");
  await button(page, "No, thanks").click();
  await sees(page, "nothing has been paid");

  await button(page, "New chat").click();
  await say(page, "Refund order 17");
  await button(await openManager(), "Decline").click();
  await sees(page, "nothing has been paid");
  await sees(page, /^Declined$/);
  assert.equal((await order("17")).refundedCents, 0);
});

test("a refund that is confirmed in two tabs is paid once", async (t) => {
  const { page, order, url } = await visit(t);
  await say(page, "Refund $5 of order 17");
  await button(page, "Confirm refund").waitFor();
  const second = await page.context().newPage();
  await second.goto(url);
  await button(second, "Confirm refund").waitFor();
  await stopCatchingUp(second);
  for (const tab of [page, second]) {
    await button(tab, "Confirm refund").click();
    await sees(tab, "$5.00 is on its way");
  }
  assert.equal((await order("17")).refundedCents, 500);
});

test("a new message takes the place of a confirmation, and nothing is paid", async (t) => {
  const { page, order } = await visit(t);
  await say(page, "Refund $5 of order 17");
  await button(page, "Confirm refund").waitFor();
  await say(page, "Where is order 18?");
  await sees(page, "is on its way");
  await sees(page, /^(Not done|Declined)$/);
  const streamed = await transcript(page);
  await page.reload();
  assert.equal(await transcript(page), streamed);
  assert.equal((await order("17")).refundedCents, 0);
});

test("regenerating does not pay again", async (t) => {
  const { page, order, model } = await visit(t);
  await say(page, "Refund $5 of order 17");
  await button(page, "Confirm refund").click();
  await sees(page, "on its way back");
  const first = await transcript(page);
  const asked = model.requests.length;
  model.holdAfter("Done");
  await button(page, "Regenerate").click();
  await sees(page, "Working on it");
  model.release();
  assert.equal(await transcript(page), first);
  assert.equal(model.requests.length, asked + 1);
  assert.equal((await order("17")).refundedCents, 500);
});

test("an edit replaces a question and its answer", async (t) => {
  const { page } = await visit(t);
  await say(page, "Where is order 17?");
  await sees(page, "has been delivered");
  await button(page, "Edit").click();
  await sees(page, "Editing.");
  await say(page, "Where is order 18?");
  await sees(page, "is on its way");
  await transcript(page);
  await page.reload();
  assert.doesNotMatch(await transcript(page), /Where is order 17|has been delivered/);
  await sees(page, "Earlier");
});

test("an attached image reaches the model, and survives a reload and an edit", async (t) => {
  const { page, model } = await visit(t);
  await attach(page, PHOTO);
  await sees(page, "lid.png");
  await say(page, "Look at this");
  await sees(page, "I have your file");
  await transcript(page);
  await page.reload();
  await page.getByRole("log").getByRole("img").waitFor();

  await button(page, "Edit").click();
  await sees(page, "Editing.");
  await say(page, "This is order 17");
  await sees(page, "has been delivered");
  assert.ok(model.requests.at(-1)?.messages[0]?.content?.some(({ image }) => image));
});

test("text that looks like HTML stays text, from the customer, a tool or the model", async (t) => {
  const html = "<img src=x><b>bold</b>";
  const order = { orderId: "17", item: html, totalCents: 4200, refundedCents: 0, isDelivered: true };
  const { page, openManager } = await visit(t, { orders: { "customer-1": [order] } });
  await say(page, "Where is order 17?");
  await sees(page, `Order 17 (${html}) has been delivered.`);
  await page.getByRole("region", { name: "Order" }).getByText(html).waitFor();
  await say(page, `Refund order 17 ${html}`);
  const manager = await openManager();
  await sees(manager, `Refund order 17 ${html}`);
  for (const each of [page, manager]) assert.equal(await each.locator("img, b").count(), 0);
});
