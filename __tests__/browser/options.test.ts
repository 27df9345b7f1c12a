import { createToolbox, memoryStore, streamConversation } from "converse-tools";
import { toolSearch } from "converse-tools/search";
import { toServerSentEvents } from "converse-tools/sse";
import { call, endpoint, tool } from "../support/helpers.js";
import { BOTH_PROTOCOLS } from "./clients.js";
import { openShop } from "./shop.js";

const naming = (option) =>
  expect.objectContaining({
    name: "ConversationError",
    code: "invalid_request",
    message: expect.stringContaining(option),
  });

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  test.each([
    ["maxAttachmentBytes", "1MB"],
    ["maxAttachmentBytes", NaN],
    ["maxTextChars", 0],
    ["heartbeatMs", "15s"],
    ["heartbeatMs", 0],
    ["heartbeatMs", Infinity],
    ["showReasoning", "true"],
    ["onError", {}],
    ["onDisconnect", "go on"],
    ["waitUntil", true],
    ["saveDrafts", () => true],
    ["store", undefined],
    ["userApproves", true],
    ...["showTools", "userApproves", "userEdits"].flatMap((option) => [
      [option, "refund"],
      [option, ["refund", "refnud"]],
      [option, ["reserch/refund"]],
      [option, ["refund/"]],
      [option, [{ name: "refund" }]],
    ]),
  ])("%s: %p is refused by name", async (option, value) => {
    const { options } = await endpoint([]);
    const toolbox = createToolbox([tool("refund")]);
    const given = { ...options, toolbox, store: memoryStore(), conversationId: "c", [option]: value };
    expect(() => protocol.chatResponse({}, given)).toThrow(naming(option));
  });

  test("loadChat refuses a string in place of a list", async () => {
    await expect(protocol.loadChat(memoryStore(), "c", { showTools: "look" })).rejects.toEqual(
      naming("showTools"),
    );
  });

  const adding = (holder, added) => ({ ...holder, toolbox: holder.toolbox.with([added]) });
  test.each([
    [
      "is hidden behind search",
      (late) => ({ toolbox: createToolbox(toolSearch([late])) }),
      call("a", "call_tool", { name: "late", input: {} }),
    ],
    [
      "a plan hook adds",
      (late) => ({ middleware: [{ plan: (plan) => adding(plan, late) }] }),
      call("a", "late"),
    ],
    [
      "a run hook adds",
      (late) => ({ middleware: [{ run: (options, next) => next(adding(options, late)) }] }),
      call("a", "late"),
    ],
  ])("the user may approve a tool that %s", async (_, settingsFor, asked) => {
    const late = tool("late", undefined, { needsApproval: true });
    const lists = { showTools: ["late"], userApproves: ["late"], userEdits: ["late"] };
    const shop = await openShop(protocol, [[asked], "Done."], { ...lists, ...settingsFor(late) });
    await shop.tab.send("Go.");
    await shop.tab.approve("a");
    expect(late.run).toHaveBeenCalledTimes(1);
  });
});

test.each([
  ["heartbeatMs", "15s"],
  ["select", ["text"]],
  ["onError", true],
])("toServerSentEvents refuses %s: %p by name", async (option, value) => {
  const { options } = await endpoint([]);
  const events = streamConversation({ ...options, prompt: "Hi." });
  expect(() => toServerSentEvents(events, { [option]: value })).toThrow(naming(option));
});
