import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, type TestContext } from "node:test";
import { chromium, type Browser, type Page } from "playwright-core";
import { startShop } from "./start-shop.js";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
export const PHOTO = { name: "lid.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") };

const browser = launchChromium();
after(async () => (await browser).close());

function launchChromium(): Promise<Browser> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find((path) => existsSync(path));
  assert.ok(executablePath, "There is no chromium on PATH. On Debian: apt-get install chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A page at a phone's width. Its test fails if it throws. */
async function openPage(t: TestContext, url: string): Promise<Page> {
  const context = await (await browser).newContext({ viewport: { width: 375, height: 740 } });
  context.setDefaultTimeout(15_000);
  const page = await context.newPage();
  const errors: Error[] = [];
  context.on("weberror", (event) => errors.push(event.error()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(url);
  return page;
}

/** A shop of the test's own, and a customer on its page. */
export async function visit(t: TestContext, options?: Parameters<typeof startShop>[1]) {
  const shop = await startShop(t, options);
  const openManager = () => openPage(t, `${shop.url}/manager`);
  return { ...shop, page: await openPage(t, shop.url), openManager };
}

export const attach = (page: Page, ...files: (typeof PHOTO)[]) =>
  page.locator("input[type=file]").setInputFiles(files);
export const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name });
export const sees = (page: Page, text: string | RegExp) =>
  page.getByRole("main").getByText(text).last().waitFor();

export async function say(page: Page, text: string): Promise<void> {
  await page.getByLabel("Message").fill(text);
  await button(page, "Send").click();
}

/** Each later poll is told that nothing has changed, as if the tab were asleep. */
export async function stopCatchingUp(page: Page): Promise<void> {
  await page.route(/\?revision=/, (route) => route.fulfill({ status: 204 }));
  // One that had already left must not bring news later.
  await page.waitForResponse(/\?revision=/);
}

/** All the text of the chat, once its answer has ended. */
export async function transcript(page: Page): Promise<string> {
  await button(page, "Regenerate").waitFor();
  return page.getByRole("log").innerText();
}
