import { memoryStore } from "converse-tools";
import { call, largeTest } from "../support/helpers.js";
import { BOTH_PROTOCOLS } from "./clients.js";
import { openShop } from "./shop.js";

const REFUND = call("r", "refund", { cents: 500 });
const BROKEN = {
  content: "Stale text.",
  chunkSize: 3,
  midway: { afterEvents: 3, error: "ThrottlingException" },
};

function photo(fill) {
  const bytes = Buffer.concat([Buffer.from("iVBORw0KGgo=", "base64"), Buffer.alloc(2_800_000, fill)]);
  return { mediaType: "image/png", base64: bytes.toString("base64") };
}

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  async function afterQuestions(count, script = []) {
    const numbers = Array.from({ length: count }, (_, at) => at + 1);
    const shop = await openShop(protocol, [...numbers.map((number) => `A${number}`), ...script]);
    for (const number of numbers) await shop.tab.send(`Q${number}`);
    return shop;
  }

  test("loadChat gives the newest questions, and then the ones before them", async () => {
    const shop = await afterQuestions(3);
    const newest = await shop.load({ last: 2 });
    const older = await shop.load({ last: 2, before: newest[0].id });
    expect(newest).toHaveLength(4);
    expect([...older, ...newest]).toEqual(await shop.load());
    expect(await shop.load({ last: 2, before: older[0].id })).toEqual([]);
  });

  test.each([
    ["holds only the newest messages", { last: 2 }],
    ["posts only its newest exchange", { postsNewestOnly: true }],
    ["does both", { last: 2, postsNewestOnly: true }],
  ])("a page that %s can approve, regenerate and edit, and keeps what it has", async (_, page) => {
    const shop = await afterQuestions(3, [[REFUND], BROKEN, "Paid.", "It is paid.", "Edited."]);
    const tab = await shop.openTab(page);
    const had = tab.texts();
    await tab.send("Refund it.");
    await tab.approve("r");
    await tab.regenerate();
    expect(tab.texts()).toEqual([...had, "Refund it.", "It is paid."]);
    await tab.edit(had.length / 2 - 1, "Other.");
    expect(tab.texts()).toEqual([...had.slice(0, -2), "Other.", "Edited."]);
    expect(tab.calls()).toMatchObject([{ id: "r", earlier: true }]);
    await shop.expectAlikeAfterReload(tab, { last: page.last });
  });

  largeTest("after three photos, a turn sends a few kilobytes, even with a retry", async () => {
    const shop = await openShop(protocol, ["One.", "Two.", "Three.", BROKEN, "Welcome."]);
    for (const fill of [1, 2, 3]) await shop.tab.send("See.", [photo(fill)]);
    await shop.tab.send("Thanks.");
    expect(shop.tab.texts().at(-1)).toBe("Welcome.");
    expect(shop.wire().length).toBeLessThan(5000);
    await shop.expectAlikeAfterReload();
  });

  test("a post reads each entry at most twice, however many steps it takes", async () => {
    const inner = memoryStore();
    let entriesRead = 0;
    async function load(...given) {
      const entries = await inner.load(...given);
      entriesRead += entries.length;
      return entries;
    }
    const steps = Array.from({ length: 15 }, (_, at) => [call(`l${at}`, "look", { at })]);
    const shop = await openShop(protocol, ["Hello.", ...steps, "Done."], {
      store: { load, append: inner.append.bind(inner) },
      maxSteps: 20,
    });
    await shop.tab.send("Hi.");
    const stored = (await inner.load("c")).length;
    entriesRead = 0;
    await shop.tab.send("Look.");
    expect(shop.tab.calls()).toHaveLength(15);
    expect(entriesRead).toBeLessThanOrEqual(2 * stored);
  });
});
