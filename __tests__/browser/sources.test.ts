import { text } from "node:stream/consumers";
import { createToolbox, streamConversation, toolContent } from "converse-tools";
import { toServerSentEvents } from "converse-tools/sse";
import { call, endpoint, tool } from "../support/helpers.js";
import { BOTH_PROTOCOLS } from "./clients.js";
import { openShop } from "./shop.js";

const S3 = "s3://PRIVATE/kb/returns.pdf";
const WEB = "https://example.com/returns";
const inResult = { searchResultLocation: { searchResultIndex: 0, start: 0, end: 1 } };
const citing = (citation) => [
  { citationsContent: { content: [{ text: "30 days." }], citations: [citation] } },
];

const PRIVATE_CITATIONS = [
  ["a bucket", { title: "Returns", source: S3, location: inResult }, "Returns"],
  ["a path", { title: "Returns", source: "/srv/PRIVATE/returns.md" }, "Returns"],
  ["a row's id", { title: "Returns", source: "PRIVATE-17" }, "Returns"],
  ["a bucket, with no title", { source: S3 }, "30 days."],
  ["a bucket that the title repeats", { title: S3, source: S3 }, '"title":"returns.pdf"'],
  [
    "a bucket in its location",
    { title: "Returns", location: { web: { url: S3, domain: "PRIVATE" } } },
    "Returns",
  ],
];

async function sentFor(citation) {
  const { options } = await endpoint([citing(citation)]);
  return text(toServerSentEvents(streamConversation({ ...options, prompt: "Returns?" })));
}

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  test.each(PRIVATE_CITATIONS)(
    "a citation of %s comes without it, live and reloaded",
    async (_, citation, shown) => {
      const shop = await openShop(protocol, [citing(citation)]);
      await shop.tab.send("Returns?");
      expect(shop.wire()).toContain(shown);
      expect(shop.wire()).not.toContain("PRIVATE");
      await shop.expectSameAfterReload();
    },
  );

  const found = (source, text) => ({ searchResult: { source, title: source, content: [{ text }] } });
  const long = "30 days. ".repeat(30_000);
  const sourceLast = { searchResult: { content: [{ text: long }], title: "Returns", source: S3 } };
  test.each([
    ["whole", [found(S3, "30 days.")]],
    ["cut after its source", [found(S3, long)]],
    ["cut before its source", [{ text: long }, sourceLast]],
  ])("a shown search result that is %s keeps its source only if that is a web address", async (_, blocks) => {
    const toolbox = createToolbox([tool("look", () => toolContent([found(WEB, "Free."), ...blocks]))]);
    const shop = await openShop(protocol, [[call("a", "look")], "Done."], { toolbox, userApproves: [] });
    await shop.tab.send("Returns?");
    expect(shop.wire()).toContain(WEB);
    expect(shop.wire().includes("PRIVATE")).toBe(false);
    await shop.expectSameAfterReload();
  });
});

describe("server-sent events", () => {
  test.each(PRIVATE_CITATIONS)("a citation of %s comes without it", async (_, citation, shown) => {
    const sent = await sentFor(citation);
    expect(sent).toContain(shown);
    expect(sent).not.toContain("PRIVATE");
  });

  test.each([[inResult], [{ web: { url: WEB, domain: "example.com" } }]])(
    "a web address and the location %j are kept",
    async (location) => {
      const citation = { title: "Returns", source: WEB, location };
      const [, data] = /event: citation\ndata: (.*)/.exec(await sentFor(citation));
      expect(JSON.parse(data)).toEqual({ type: "citation", text: "30 days.", ...citation });
    },
  );
});
