import {
  createToolbox,
  memoryStore,
  pageResults,
  runConversation,
  toolContent,
  trimHistory,
} from "converse-tools";
import { BOTH_FORMS, call, image, play, resultsIn, said, tool } from "../support/helpers.js";

const LOG = `FIRST\n${"a".repeat(5000)}say "hi" (a+)+$${"b".repeat(5000)}\nLAST`;
const read = (input, id = "r") => [call(id, "read_result", { toolUseId: "a", ...input })];
const settings = (output = LOG, previewChars = 200) => ({
  toolbox: createToolbox([tool("log", () => output)]),
  middleware: [pageResults({ previewChars })],
});
async function pageOf(input, output?) {
  const { requests } = await play(
    runConversation,
    [[call("a", "log")], read(input), "Done."],
    settings(output),
  );
  return said(resultsIn(requests[2].messages)[1]);
}

test.each(BOTH_FORMS)("%s sends a preview with both ends, keeps the whole, and says so", async (_, run) => {
  const { requests, messages, result } = await play(run, [[call("a", "log")], read({}), "Done."], settings());
  const preview = said(resultsIn(requests[1].messages)[0]);
  expect(preview).toMatch(/^"FIRST[^]{200,400}LAST"$/);
  expect(requests[2].messages.slice(0, 3)).toEqual(requests[1].messages);
  expect(requests[0].toolConfig).toEqual(requests[2].toolConfig);
  expect(JSON.parse(said(resultsIn(messages)[0]))).toBe(LOG);
  expect(result.warnings).toMatchObject([{ code: "result_paged" }]);
});

test("a short result and the files of a long one are sent as they are", async () => {
  const short = await play(runConversation, [[call("a", "log")], "Done."], settings("Short."));
  expect(short.result.warnings).toEqual([]);
  const { requests } = await play(
    runConversation,
    [[call("a", "log")], "Done."],
    settings(toolContent([{ text: LOG }, image()])),
  );
  expect(resultsIn(requests[1].messages)[0].content[1]).toEqual(image());
});

test.each([
  [{ offset: 1000 }, /^\[Characters 1000 to 1200 of \d+:\]\na{200}$/],
  [{ find: "(a+)+$" }, /a\w*say.*\(a\+\)\+\$b/],
  [{ find: 'say "hi"' }, /Found at character 5008/],
  [{ find: "a.a" }, /not found/],
  [{ find: "FIRST", offset: 10 }, /not found/],
  [{ offset: 99_999 }, /has only \d+ characters/],
  [{ toolUseId: "x" }, /No earlier result/],
])("read_result(%j)", async (input, expected) => {
  expect(await pageOf(input)).toMatch(expected);
});

test("a page never splits a character", async () => {
  expect((await pageOf({ offset: 2 }, "😀".repeat(500))).split("\n")[1]).toBe("😀".repeat(100));
});

test("a result that trimming has cleared can be read again, in a later run from the store", async () => {
  const options = { ...settings(LOG, 3000), store: memoryStore(), conversationId: "c" };
  options.middleware.unshift(trimHistory({ maxTokens: 3000 }));
  await play(runConversation, [[call("a", "log")], [call("b", "log")], [call("c", "log")], "Done."], options);
  const { requests } = await play(runConversation, [read({ find: "say" }), "Done."], {
    ...options,
    prompt: "Again.",
  });
  expect(
    JSON.stringify(resultsIn(requests[0].messages).filter(({ toolUseId }) => toolUseId === "a")),
  ).not.toContain("FIRST");
  expect(said(resultsIn(requests[1].messages).at(-1))).toContain("say");
});

test("the model is told if maxResultChars has cut what it searches", async () => {
  expect(await pageOf({ find: "FATAL" }, `${"a".repeat(100_000)}FATAL${"a".repeat(100_000)}`)).toMatch(
    /not found.*middle was not kept/,
  );
});
