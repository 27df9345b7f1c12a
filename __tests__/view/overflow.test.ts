import { createToolbox, toolContent, trimHistory } from "converse-tools";
import { BOTH_FORMS, call, callsIn, largeTest, play, resultsIn, said, tool } from "../support/helpers.js";
import { filesOf, lookedUp, startChat, textOf, TOO_LONG } from "../bedrock/refusals/chat.js";

function longerThan(limit) {
  return (request) => {
    const bytes = filesOf(request).reduce((sum, { source }) => sum + source.bytes.length, 0);
    return textOf(request).length + bytes > limit && TOO_LONG;
  };
}
const longChat = () => [..."abcdef"].flatMap((id) => lookedUp(id, id.repeat(10_000)));

describe.each(BOTH_FORMS)("%s", (_, run) => {
  largeTest("after a tool returns a 25 MB PDF, this turn and the next are answered", async () => {
    const pdf = { document: { name: "Report", format: "pdf", source: { bytes: new Uint8Array(25e6) } } };
    const toolbox = createToolbox([tool("look", () => toolContent([{ text: "Receipt 4711." }, pdf]))]);
    const { ask } = await startChat(run, longerThan(1e6), { toolbox });
    const first = await ask("Get the report.", [[call("a", "look")]]);
    expect(first).toMatchObject({ ending: "done", codes: ["file_left_out", "history_shortened"] });
    expect(textOf(first.last)).toContain("Receipt 4711.");
    expect(await ask("And now?")).toMatchObject({ ending: "done", refusals: [] });
  });

  test("after eight results of 100,000 characters, this turn and the next are answered", async () => {
    const toolbox = createToolbox([tool("look", () => "x".repeat(100_000))]);
    const { ask } = await startChat(run, longerThan(300_000), { toolbox });
    const first = await ask("Read them all.", [[..."abcdefgh"].map((id) => call(id, "look"))]);
    expect(first).toMatchObject({ ending: "done", codes: ["result_cut", "history_shortened"] });
    expect(callsIn(first.last.messages)).toHaveLength(8);
    expect(await ask("And now?")).toMatchObject({ ending: "done", refusals: [] });
  });

  test("old results give way before the question's own", async () => {
    const toolbox = createToolbox([tool("look", () => "z".repeat(10_000))]);
    const { ask } = await startChat(run, longerThan(65_000), { messages: longChat(), toolbox });
    const { last } = await ask("One more.", [[call("z", "look")]]);
    expect(textOf(last)).not.toContain("a".repeat(10_000));
    expect(textOf(last)).toContain("z".repeat(10_000));
  });

  test("a question that does not fit by itself is a context_overflow, and costs the chat nothing", async () => {
    const { ask } = await startChat(run, longerThan(65_000), { messages: longChat() });
    expect((await ask("y".repeat(70_000))).ending).toBe("context_overflow");
    expect(await ask("A short one.")).toMatchObject({ ending: "done", refusals: [], codes: [] });
  });

  test("with recover: false, an overflow is the error at once", async () => {
    const { ask } = await startChat(run, longerThan(30_000), { messages: longChat(), recover: false });
    expect(await ask("And now?")).toMatchObject({ ending: "context_overflow", refusals: [TOO_LONG] });
  });

  test.each([
    ["the newest turn", 1],
    ["an older turn", 2],
  ])("trimHistory keeps a short receipt that shares %s with a long result", async (_, index) => {
    const toolbox = createToolbox([
      tool("pay", () => "Receipt 4711."),
      tool("look", () => "x".repeat(50_000)),
    ]);
    const script = [[call("a", "pay"), call("b", "look")], [call("c", "look")], "Done."];
    const middleware = [trimHistory({ maxTokens: index === 1 ? 5000 : 30_000 })];
    const { requests, result } = await play(run, script, { toolbox, middleware });
    const [receipt, long] = resultsIn(requests[index].messages).map(said);
    expect(receipt.slice(0, 100)).toContain("Receipt 4711.");
    expect(long.length).toBeLessThan(50_000);
    expect(result.warnings).toMatchObject([{ code: "history_shortened" }]);
  });

  test("tools that alone are over trimHistory's maxTokens are an invalid_request", async () => {
    const toolbox = createToolbox([tool("look", undefined, { description: "Looks. ".repeat(1000) })]);
    const middleware = [trimHistory({ maxTokens: 500 })];
    const { error, requests } = await play(run, ["Done."], { toolbox, middleware });
    expect(error).toMatchObject({ code: "invalid_request", message: expect.stringContaining("maxTokens") });
    expect(requests).toEqual([]);
  });
});
