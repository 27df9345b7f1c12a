import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { attach, button, PHOTO, say, sees, visit } from "./chromium.js";

const folder = mkdtempSync(join(tmpdir(), "web-chat-"));
after(() => rmSync(folder, { recursive: true }));

async function askForRefund(page: Page, orderId: string) {
  await button(page, "New chat").click();
  await say(page, `Refund order ${orderId}`);
  await sees(page, "A manager is deciding");
}

test("a refund waits through a restart with the customer's words and photo, and is then paid", async (t) => {
  const { page, order, restart, openManager } = await visit(t, { folder });
  await attach(page, PHOTO);
  await sees(page, "lid.png");
  await say(page, "It leaks. Refund order 17");
  await sees(page, "A manager is deciding");
  await restart(() => sees(page, "We cannot reach the shop"));

  const manager = await openManager();
  await manager.locator("blockquote", { hasText: "It leaks." }).waitFor();
  await manager.waitForFunction("document.querySelector('.photos img').naturalWidth === 1");
  await button(manager, "Approve").click();
  await sees(manager, "Paid $42.00");
  await sees(page, "$42.00 is on its way");
  assert.equal((await order("17")).refundedCents, 4200);
});

test("a card that another manager decides keeps its place, and the next has nothing left to pay", async (t) => {
  const { page, order, openManager } = await visit(t);
  await askForRefund(page, "17");
  await askForRefund(page, "17");
  const [manager, other] = [await openManager(), await openManager()];
  const second = manager.getByRole("form", { name: "Request 2" }).getByRole("button", { name: "Approve" });
  const place = await second.boundingBox();

  await button(other, "Approve").first().click();
  await sees(manager, "Paid $42.00");
  assert.deepEqual(await second.boundingBox(), place);

  await second.click();
  await sees(manager, "Nothing is left to refund on this order.");
  assert.equal((await order("17")).refundedCents, 4200);
});

test("an amount with a comma is not paid, and a payment that fails is not called paid", async (t) => {
  const { page, shop, order, openManager } = await visit(t);
  await askForRefund(page, "17");
  const manager = await openManager();
  await manager.getByLabel("Amount in dollars").fill("2,5");
  await button(manager, "Approve").click();
  await sees(manager, "Write the amount with a point");

  t.mock.method(shop, "refund", () => Promise.reject(new Error("The bank is down.")));
  await manager.getByLabel("Amount in dollars").fill("2.5");
  await button(manager, "Approve").click();
  await sees(manager, "The payment failed. Nothing was paid.");
  assert.equal((await order("17")).refundedCents, 0);
});

test("the customer is told of a payment whose provider paid and then failed to reply", async (t) => {
  const { page, shop, order } = await visit(t);
  const { refund } = shop;
  t.mock.method(shop, "refund", async (...args: Parameters<typeof refund>) => {
    await refund(...args);
    throw new Error("The connection was lost.");
  });
  await say(page, "Refund $5 of order 17");
  await button(page, "Confirm refund").click();
  await sees(page, "$5.00 is on its way");
  assert.equal((await order("17")).refundedCents, 500);
});

test("a payment is called paid though the model fails after it, or the reply is lost", async (t) => {
  const { page, model, order, openManager } = await visit(t);
  await askForRefund(page, "17");
  await askForRefund(page, "18");
  const manager = await openManager();

  const logged = t.mock.method(console, "error", () => {});
  const broken = t.mock.method(model.client, "send", () => Promise.reject(new Error("The model is down.")));
  await Promise.all([
    manager.waitForResponse("**/api/refunds/1"),
    button(manager, "Approve").first().click(),
  ]);
  assert.equal(logged.mock.callCount(), 1);
  await sees(manager, "Paid $42.00");
  broken.mock.restore();

  await manager.route("**/api/refunds/2", async (route) => {
    await route.fetch();
    await route.abort();
  });
  await button(manager, "Approve").click();
  await sees(manager, "Paid $28.00");
  assert.equal((await order("18")).refundedCents, 2800);
  await manager.unrouteAll({ behavior: "wait" });
});
