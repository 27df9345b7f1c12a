import { AG_UI } from "./clients.js";
import { openShop } from "./shop.js";

test.each([
  ["regenerate", (tab) => tab.regenerate()],
  ["edit", (tab) => tab.edit(0, "Mine.")],
])("an idle AG-UI tab cannot %s away another tab's edit", async (_, act) => {
  const shop = await openShop(AG_UI, ["Hello.", "Edited.", "Again."]);
  await shop.tab.send("Hi.");
  await (await shop.openTab()).edit(0, "Other.");
  await act(shop.tab);
  expect(shop.tab.error()).toBe("conflict");
  const reloaded = await shop.openTab();
  expect(reloaded.texts()).toEqual(["Other.", "Edited."]);
  await act(reloaded);
  expect(reloaded.texts().at(-1)).toBe("Again.");
});

test("an AG-UI tab edits again and again, also back to an earlier wording, and with no metadata", async () => {
  const shop = await openShop(AG_UI, ["One.", "Two.", "Three.", "Four."]);
  await shop.tab.send("Hi.");
  await shop.tab.edit(0, "Other.");
  await shop.tab.edit(0, "Hi.");
  await shop.expectSameAfterReload();
  shop.tab.client.setMessages([{ id: shop.tab.messages()[0].id, role: "user", content: "Last." }]);
  await shop.tab.client.runAgent();
  expect(shop.tab.texts()).toEqual(["Last.", "Four."]);
});
