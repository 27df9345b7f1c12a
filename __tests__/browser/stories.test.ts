import { loadConversation, loadMessages } from "converse-tools";
import { call, gate, said, resultsIn, thought, until } from "../support/helpers.js";
import { BOTH_PROTOCOLS } from "./clients.js";
import { openShop } from "./shop.js";

const REFUND = call("r", "refund", { cents: 500 });
const PAY = call("p", "pay", { cents: 90_000 });
const LOOK = call("l", "look", { order: 17 });
const LOOKED = { id: "l", state: "done", input: { order: 17 }, output: { item: "Kettle" } };

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  const open = (script, settings?) => openShop(protocol, script, settings);

  test("text, reasoning and a tool's card are drawn, and a reload draws the same", async () => {
    const shop = await open([[thought("Hm."), { text: "Looking." }, LOOK], "A kettle.", "Welcome."], {
      showReasoning: true,
    });
    await shop.tab.send("What is 17?");
    await shop.tab.send("Thanks.");
    expect(shop.tab.texts()).toEqual(["What is 17?", "Looking.", "A kettle.", "Thanks.", "Welcome."]);
    expect(shop.tab.calls()).toEqual([LOOKED]);
    expect(JSON.stringify(shop.tab.messages())).toContain("Hm.");
    expect(shop.posts).toHaveLength(2);
    await shop.expectSameAfterReload();
  });

  test("a card is drawn while its input is still being written", async () => {
    const shop = await open([
      { content: [LOOK], chunkSize: 2, midway: { afterEvents: 4, stallMs: Infinity } },
    ]);
    const sending = shop.tab.send("Look.");
    await until(() => shop.tab.calls().length > 0);
    expect(shop.tab.calls()).toMatchObject([{ id: "l", state: "writing" }]);
    await shop.tab.stop();
    await sending;
  });

  test("a large input arrives whole, in few deltas", async () => {
    const input = { text: "0123456789".repeat(20_000) };
    const shop = await open([[call("l", "look", input)], "Done."]);
    await shop.tab.send("Look.");
    const deltas = [...shop.wire().matchAll(/^data: (.*"(?:tool-input-delta|TOOL_CALL_ARGS)".*)/gm)].map(
      ([, json]) => JSON.parse(json),
    );
    expect(deltas.length).toBeLessThan(150);
    expect(deltas.map(({ delta, inputTextDelta }) => delta ?? inputTextDelta).join("")).toBe(
      JSON.stringify(input),
    );
  });

  test("an approval beside an ordinary call runs both, once it is given", async () => {
    const shop = await open([[LOOK, REFUND], "Paid."]);
    await shop.tab.send("Refund it.");
    expect(shop.tab.calls()).toContainEqual({ id: "r", state: "needs_approval", input: { cents: 500 } });
    expect(shop.look.run).not.toHaveBeenCalled();
    await shop.expectSameAfterReload();

    await shop.tab.approve("r");
    expect(shop.tab.calls()).toEqual([LOOKED, { id: "r", state: "done", input: { cents: 500 } }]);
    expect(shop.tab.texts()).toEqual(["Refund it.", "Paid."]);
    expect(shop.posts).toHaveLength(2);
    await shop.expectSameAfterReload();
  });

  test.each(["at once", "one after the other"])(
    "two tabs that approve %s pay once, and both show it",
    async (order) => {
      const shop = await open([[REFUND], "Paid."]);
      await shop.tab.send("Refund it.");
      const other = await shop.openTab();
      const first = shop.tab.approve("r");
      if (order !== "at once") await first;
      await Promise.all([first, other.approve("r")]);
      expect(shop.refund.run).toHaveBeenCalledTimes(1);
      expect(other.texts()).toEqual(["Refund it.", "Paid."]);
      expect(shop.posts).toHaveLength(3);
      await shop.expectSameAfterReload();
      await shop.expectSameAfterReload(other);
    },
  );

  test("a refusal runs nothing and tells the model why, and another tab cannot overrule it", async () => {
    const shop = await open([[REFUND], "Left as it is."]);
    await shop.tab.send("Refund it.");
    const other = await shop.openTab();
    await shop.tab.refuse("r", "I found it");
    await other.approve("r");
    expect(shop.refund.run).not.toHaveBeenCalled();
    expect(said(resultsIn(shop.bedrock.requests[1].messages)[0])).toContain("I found it");
    expect(other.calls()).toMatchObject([{ state: "denied" }]);
    await shop.expectSameAfterReload();
    await shop.expectSameAfterReload(other);
  });

  test("the browser answers an external call, also after a reload", async () => {
    const shop = await open([[LOOK, call("d", "pick", { from: "Monday" })], "Booked."]);
    await shop.tab.send("Deliver it.");
    await shop.expectSameAfterReload();
    const tab = await shop.openTab();
    expect(tab.calls()).toContainEqual({ id: "d", state: "needs_result", input: { from: "Monday" } });
    await tab.answer("d", { day: "Friday" });
    expect(said(resultsIn(shop.bedrock.requests[1].messages)[1])).toBe('{"day":"Friday"}');
    expect(tab.texts()).toEqual(["Deliver it.", "Booked."]);
    await shop.expectSameAfterReload(tab);
  });

  test("an edited input runs if the tool is in userEdits, and an invalid one leaves it waiting", async () => {
    const shop = await open([[REFUND], "Paid."], { userEdits: ["refund"] });
    await shop.tab.send("Refund it.");
    await shop.tab.approve("r", { cents: "lots" });
    expect(shop.tab.error()).toBe("invalid_request");
    await shop.expectSameAfterReload();
    await shop.tab.approve("r", { cents: 200 });
    expect(shop.refund.run.mock.calls.map(([input]) => input)).toEqual([{ cents: 200 }]);
    await shop.expectSameAfterReload();
  });

  test("while a manager decides, the call is open and nothing from the browser cancels it", async () => {
    const shop = await open([[PAY], "Paid."]);
    await shop.tab.send("Refund it all.");
    await shop.expectSameAfterReload();
    expect(shop.tab.state()).toBe("paused");
    expect(shop.tab.calls()).toEqual([{ id: "p", state: "open", input: {} }]);
    for (const act of [(tab) => tab.send("Thanks."), (tab) => tab.edit(0, "No.")]) {
      const tab = await shop.openTab();
      await act(tab);
      expect(tab.error()).toBe("conflict");
    }
    await shop.tab.regenerate();
    await shop.manage({ p: { approved: true, input: { cents: 70_000 } } });
    expect((await shop.openTab()).texts()).toEqual(["Refund it all.", "Paid."]);
  });

  test("an approval beside a manager's is kept, and causes no further post", async () => {
    const shop = await open([[PAY, REFUND], "Paid."]);
    await shop.tab.send("Refund both.");
    await shop.tab.approve("r");
    expect(shop.tab.calls()).toMatchObject([{ state: "open" }, { state: "open" }]);
    expect(shop.posts).toHaveLength(2);
    await shop.expectSameAfterReload();
    await shop.manage({ p: { approved: true } });
    expect(shop.refund.run).toHaveBeenCalledTimes(1);
  });

  test("after a conflict, the user's approval beside a manager's still counts", async () => {
    const shop = await open([[PAY, REFUND], "Paid."]);
    await shop.tab.send("Refund both.");
    await shop.tab.sendUnanswered("Thanks.");
    await shop.tab.approve("r");
    await shop.tab.sendUnanswered("Hello?");
    expect(shop.tab.error()).toBe("conflict");
    expect((await loadConversation(shop.store, "c")).pending).toMatchObject([{ toolUseId: "p" }]);
  });

  test("a repeated approval does not take a run past its limit", async () => {
    const shop = await open([[REFUND], [LOOK]], { maxSteps: 1 });
    await shop.tab.send("Refund it.");
    const other = await shop.openTab();
    await shop.tab.approve("r");
    await other.approve("r");
    expect(shop.bedrock.requests).toHaveLength(2);
    await shop.expectSameAfterReload(other);
  });

  test("an approval in a tab that missed an edit is refused", async () => {
    const shop = await open([[REFUND], "Hello."]);
    await shop.tab.send("Refund it.");
    await (await shop.openTab()).edit(0, "Hi.");
    await shop.tab.approve("r");
    expect(shop.tab.error()).toBe("invalid_request");
  });

  test("an edit that changes nothing still drops what came after", async () => {
    const shop = await open(["One.", "Two.", "Three."]);
    await shop.tab.send("First.");
    await shop.tab.send("Second.");
    const newestId = (await loadConversation(shop.store, "c")).prompts[1].promptId;
    await shop.tab.edit(0, "First.", { newestId });
    expect(shop.tab.texts()).toEqual(["First.", "Three."]);
    await shop.expectSameAfterReload();
  });

  test("a new message closes the user's own approval", async () => {
    const shop = await open([[REFUND], "Left as it is."]);
    await shop.tab.send("Refund it.");
    await shop.tab.send("Never mind.");
    expect(shop.tab.texts().at(-1)).toBe("Left as it is.");
    expect(shop.refund.run).not.toHaveBeenCalled();
  });

  test("a page that loads during a run shows that, and its new message gets conflict", async () => {
    const released = gate();
    const shop = await open([[LOOK], "A kettle."]);
    shop.look.run.mockImplementation(() => released.opened);
    const sending = shop.tab.send("Look.");
    await until(() => shop.look.run.mock.calls.length > 0);
    const other = await shop.openTab();
    expect(other.state()).toBe("running");
    expect(other.calls()).toMatchObject([{ state: "open" }]);
    await other.send("Hello?");
    expect(other.error()).toBe("conflict");
    released.open();
    await sending;
    await shop.expectSameAfterReload();
  });

  test("a retry in mid-stream leaves no stale text or card", async () => {
    const broken = {
      content: [{ text: "Stale." }, call("x", "look")],
      midway: { afterEvents: 5, error: "ThrottlingException" },
    };
    const shop = await open([[LOOK], broken, "Fresh."]);
    await shop.tab.send("Look.");
    expect(shop.wire()).toContain("Stale.");
    expect(shop.tab.texts()).toEqual(["Look.", "Fresh."]);
    await shop.expectSameAfterReload();
  });

  test("regenerate shows the kept calls, and runs no tool again", async () => {
    const shop = await open([[REFUND], "Paid.", "It is paid."]);
    await shop.tab.send("Refund it.");
    await shop.tab.approve("r");
    await shop.tab.regenerate();
    expect(shop.refund.run).toHaveBeenCalledTimes(1);
    expect(shop.tab.calls()).toMatchObject([{ id: "r", state: "done" }]);
    expect(shop.tab.texts()).toEqual(["Refund it.", "It is paid."]);
    await shop.expectSameAfterReload();
  });

  test("an edit replaces the question and all after it, and the model is told what ran", async () => {
    const shop = await open([[LOOK], "A kettle.", "Welcome.", "A pot."]);
    await shop.tab.send("What is 17?");
    await shop.tab.send("Thanks.");
    await shop.tab.edit(0, "What is 18?");
    expect(shop.tab.texts()).toEqual(["What is 18?", "A pot."]);
    expect(JSON.stringify(shop.bedrock.requests.at(-1).messages)).toContain("do not repeat");
    await shop.expectSameAfterReload();
  });

  test("a refund that was paid stays on the page, marked as earlier, when its question is edited", async () => {
    const shop = await open([[REFUND, call("s", "secret", { key: "SECRET" })], "Paid.", "Hello.", "Hi."]);
    await shop.tab.send("Refund it.");
    await shop.tab.approve("r");
    await shop.tab.edit(0, "Hello?");
    const earlier = [
      { id: "r", state: "done", input: { cents: 500 }, earlier: true },
      { id: "s", state: "done", input: {}, earlier: true },
    ];
    expect(shop.tab.calls()).toEqual(earlier);
    await shop.expectSameAfterReload();
    await shop.tab.regenerate();
    expect(shop.tab.calls()).toEqual(earlier);
    expect(shop.posts).toHaveLength(4);
    expect(shop.wire()).not.toContain("SECRET");
    await shop.expectSameAfterReload();
  });

  test("an earlier external call is not answered again, and the steps after it go on", async () => {
    const shop = await open([[call("d", "pick")], "Booked.", [LOOK], [REFUND], "Paid."]);
    await shop.tab.send("Deliver it.");
    await shop.tab.answer("d", "Friday");
    await shop.tab.edit(0, "Refund it.");
    const tab = await shop.openTab();
    await tab.approve("r");
    expect(tab.calls()).toMatchObject([
      { id: "d", state: "done", earlier: true },
      LOOKED,
      { id: "r", state: "done" },
    ]);
    expect(shop.posts).toHaveLength(4);
    await shop.expectSameAfterReload(tab);
  });

  test("an earlier call causes no post when the edit gets no answer", async () => {
    const denied = { error: { name: "AccessDeniedException", message: "No." } };
    const shop = await open([[call("d", "pick")], "Booked.", denied]);
    await shop.tab.send("Deliver it.");
    await shop.tab.answer("d", "Friday");
    await shop.tab.edit(0, "Hello?");
    expect(shop.tab.calls()).toMatchObject([{ id: "d", earlier: true }]);
    expect(shop.posts).toHaveLength(3);
  });

  test("an edit that Bedrock refuses can be edited again", async () => {
    const refusal = { error: { name: "ValidationException", message: "temperature: range is 0 to 1" } };
    const shop = await open(["One.", refusal, "Three."]);
    await shop.tab.send("First.");
    await shop.tab.edit(0, "Second.");
    expect(shop.tab.error()).toBe("invalid_request");
    await shop.tab.edit(0, "Third.");
    await shop.expectSameAfterReload();
  });

  test("a stopped answer's text is there after a reload, and the model is told that it was stopped", async () => {
    const stalled = {
      content: "Once upon a time",
      chunkSize: 9,
      midway: { afterEvents: 2, stallMs: Infinity },
    };
    const shop = await open([stalled, "Hello."]);
    const sending = shop.tab.send("A story.");
    await until(() => shop.tab.texts().length === 2);
    await shop.tab.stop();
    await sending;
    await until(async () => (await loadConversation(shop.store, "c")).state === "unfinished");
    const tab = await shop.openTab();
    await tab.send("Hi.");
    expect(tab.texts()).toEqual(["A story.", "Once upon", "Hi.", "Hello."]);
    expect(JSON.stringify(shop.bedrock.requests[1].messages)).toContain("The user stopped this answer");
    await shop.expectSameAfterReload(tab);
  });

  test("stopping lets a tool that has started finish, and regenerate goes on from there", async () => {
    const released = gate();
    const shop = await open([[LOOK], "A kettle."]);
    shop.look.run.mockImplementation(() => released.opened);
    const sending = shop.tab.send("Look.");
    await until(() => shop.look.run.mock.calls.length > 0);
    await shop.tab.stop();
    await sending;
    released.open({ item: "Kettle" });
    await until(async () => resultsIn(await loadMessages(shop.store, "c")).length > 0);
    expect((await shop.openTab()).calls()).toEqual([LOOKED]);
    expect(shop.look.run).toHaveBeenCalledTimes(1);
  });

  test("a run that ends at a limit causes no further post", async () => {
    const shop = await open([[call("d", "pick")], [LOOK]], { maxSteps: 1 });
    await shop.tab.send("Go.");
    await shop.tab.answer("d", "Friday");
    expect(shop.tab.state()).toBe("unfinished");
    expect(shop.posts).toHaveLength(2);
    await shop.expectSameAfterReload();
  });

  test("a failed run gives only its code, and regenerate goes on", async () => {
    const onError = jest.fn();
    const shop = await open(
      [[LOOK], { error: { name: "AccessDeniedException", message: "ROLE-NAME" } }, "A kettle."],
      { onError },
    );
    await shop.tab.send("Look.");
    expect(shop.tab.error()).toBe("access_denied");
    expect(shop.wire()).not.toContain("ROLE-NAME");
    expect(onError.mock.calls[0][0].message).toContain("ROLE-NAME");
    await shop.expectSameAfterReload();
    await shop.tab.regenerate();
    expect(shop.look.run).toHaveBeenCalledTimes(1);
    await shop.expectSameAfterReload();
  });

  test("a blocked question shows the guardrail's message, and the chat goes on without it", async () => {
    const shop = await open([{ content: "Not here.", stopReason: "guardrail_intervened" }, "Hello."]);
    await shop.tab.send("Something bad.");
    expect(shop.tab.texts()).toEqual(["Something bad.", "Not here."]);
    await shop.tab.send("Hi.");
    expect((await shop.openTab()).texts()).toEqual(["Hi.", "Hello."]);
  });

  test("attached files reach the model, and are there after a reload", async () => {
    const shop = await open(["Seen.", "Seen again."], { cache: false });
    const files = [
      { mediaType: "image/png", base64: "iVBORw0KGgo=" },
      { mediaType: "application/pdf", filename: "Receipt.pdf", base64: "JVBERi0=" },
    ];
    await shop.tab.send("See.", files);
    await shop.tab.regenerate();
    expect(shop.bedrock.requests[1].messages).toMatchObject([
      {
        content: [
          { image: { format: "png" } },
          { document: { format: "pdf", name: "Receipt" } },
          { text: "See." },
        ],
      },
    ]);
    await shop.expectSameAfterReload();
  });

  test("by default no input, progress, result, reasoning or error text is on the wire or in a reload", async () => {
    const calls = [call("a", "secret", { key: "SECRET-INPUT" }), call("b", "look", { key: "SECRET-INPUT" })];
    const shop = await open([[thought("SECRET-THOUGHT"), ...calls], "Done."], {
      showTools: undefined,
      userApproves: undefined,
    });
    shop.look.run.mockImplementation((_, { progress }) => {
      progress("SECRET-PROGRESS");
      throw new Error("SECRET-ERROR");
    });
    await shop.tab.send("Go.");
    expect(shop.tab.calls()).toEqual([
      { id: "a", state: "done", input: {} },
      { id: "b", state: "failed", input: {}, output: "failed" },
    ]);
    expect(shop.wire() + JSON.stringify(await shop.load())).not.toContain("SECRET");
    await shop.expectSameAfterReload();
  });

  test("a shown tool's progress is on the wire, and its result takes its place", async () => {
    const shop = await open([[LOOK], "A kettle."]);
    shop.look.run.mockImplementation((_, { progress }) => progress({ shelf: 3 }) ?? { item: "Kettle" });
    await shop.tab.send("Look.");
    expect(shop.wire()).toContain('{"shelf":3}');
    await shop.expectSameAfterReload();
  });

  test("text that looks like an event stays text", async () => {
    const text = 'a\n\ndata: {"type":"error","errorText":"x"}\r\n\r\ndata: [DONE]\n\n<b>';
    const shop = await open([text]);
    await shop.tab.send(text);
    expect(shop.tab.texts()).toEqual([text, text]);
  });
});
