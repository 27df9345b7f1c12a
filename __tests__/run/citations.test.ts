import { inspect } from "node:util";
import { memoryStore } from "converse-tools";
import { BOTH_PROTOCOLS } from "../browser/clients.js";
import { openShop } from "../browser/shop.js";
import { BOTH_FORMS, play } from "../support/helpers.js";

const location = { searchResultLocation: { searchResultIndex: 0, start: 0, end: 1 } };
const citing = (text, source) => ({
  citationsContent: { content: [{ text }], citations: [{ title: "Returns", source, location }] },
});

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("the answer's citations are on the result and are events, also when it is given again", async () => {
    const options = { store: memoryStore(), conversationId: "c", promptId: "q" };
    const citation = { text: "30 days.", title: "Returns", source: "s3://kb/returns", location };
    for (const script of [[[{ text: "You have " }, citing("30 days.", "s3://kb/returns")]], []]) {
      const { result, eventsOf } = await play(run, script, options);
      expect(result.citations).toEqual([citation]);
      expect(eventsOf("citation")).toEqual([{ type: "citation", ...citation }]);
    }
  });

  test("result.response has the trace, and logging the result does not", async () => {
    const trace = { promptRouter: { invokedModelId: "UNLOGGED" } };
    const { result } = await play(run, [{ content: "Done.", trace }]);
    expect(result.response.trace).toEqual(trace);
    expect(inspect(result, { depth: null }) + JSON.stringify(result)).not.toContain("UNLOGGED");
  });
});

test.each(BOTH_PROTOCOLS)("%s gets citations, and a link only for a web address", async (_, protocol) => {
  const shop = await openShop(protocol, [
    [citing("One. ", "https://example.com/a"), citing("Two.", "javascript:alert(1)")],
  ]);
  await shop.tab.send("Returns?");
  const drawn = JSON.stringify(shop.tab.messages());
  expect(shop.tab.texts()).toEqual(["Returns?", "One. Two."]);
  expect(drawn.match(/"url":"[^"]*"/g)).toEqual(['"url":"https://example.com/a"']);
  expect(drawn.match(/"title":"Returns"/g)).toHaveLength(2);
  await shop.expectSameAfterReload();
});
