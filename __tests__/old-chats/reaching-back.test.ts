import { loadMessages, pageResults } from "converse-tools";
import { filesOf, textOf } from "../bedrock/refusals/chat.js";
import { APPROVED } from "../journal/chat.js";
import { codesOf } from "../long-runs/agent.js";
import { call, callsIn, document, resultsIn, said } from "../support/helpers.js";
import { ANSWER, chatAfter, idsOf, snapshotsIn } from "./chat.js";

const oldChat = chatAfter(
  async (chat) => {
    await chat.talk(0, 3);
    await chat.ask("paying", [[call("p", "pay")]]);
    await chat.run({ decisions: { p: APPROVED } }, ["Paid."]);
    await chat.ask("looking", [[call("l", "look", { text: `${"hay ".repeat(600)}needle` })], "Looked."]);
    await chat.ask("filing", ["Filed."], { prompt: [{ text: "File this." }, document("Notes")] });
    await chat.ask("draft", [[call("dropped", "look")], "Drafted."]);
    await chat.ask("edited", ["Edited."], { replace: "draft" });
    await chat.talk(3, 120);
    expect(JSON.stringify((await snapshotsIn(chat.store)).at(-1))).not.toMatch(/needle|Paid\.|Filed\./);
  },
  { middleware: [pageResults()] },
);

describe("from before a snapshot", () => {
  test("a promptId gets its answer, with no model call and little reading", async () => {
    const chat = await oldChat();
    const { result, requests, read, appends } = await chat.ask("looking");
    expect([result.text, result.warnings, requests, appends]).toEqual(["Looked.", [], [], 0]);
    expect(read).toBeLessThan(chat.logBytes / 5);
  });

  test("a promptId with other words is too late", async () => {
    const { result } = await (await oldChat()).ask("looking", [], { prompt: "Something else." });
    expect([result.text, codesOf(result)]).toEqual(["Looked.", ["too_late"]]);
  });

  test("a promptId that an edit dropped is not taken for a new question", async () => {
    const { error, requests } = await (await oldChat()).ask("draft");
    expect([error.code, requests]).toEqual(["invalid_request", []]);
  });

  test("an edit that is sent again does not go back a second time", async () => {
    const chat = await oldChat();
    const { result, appends } = await chat.ask("edited", [], { replace: "draft" });
    expect([result.text, appends]).toEqual(["Edited.", 0]);
  });

  test.each([
    [true, []],
    [false, ["too_late"]],
  ])("a late decision with approved: %s runs nothing, and reads little", async (approved, warnings) => {
    const chat = await oldChat();
    const { result, requests, read } = await chat.run({ decisions: { p: { approved } } });
    expect([result.text, codesOf(result), requests]).toEqual(["Paid.", warnings, []]);
    expect(chat.pay.run).not.toHaveBeenCalled();
    expect(read).toBeLessThan(chat.logBytes / 5);
  });

  test("read_result finds a result, and reads little", async () => {
    const chat = await oldChat();
    const { requests, read } = await chat.ask("new", [
      [call("r", "read_result", { toolUseId: "l", find: "needle" })],
    ]);
    expect(said(resultsIn(requests.at(-1).messages).at(-1))).toContain("hay needle");
    expect(read).toBeLessThan(chat.logBytes / 5);
  });

  test("a regenerate shows the model that question with its calls, and nothing later", async () => {
    const chat = await oldChat();
    const { requests } = await chat.run({ regenerate: "paying" }, ["Paid, as I said."]);
    expect(requests).toHaveLength(1);
    expect(textOf(requests[0])).toMatch(/About q0[^]*About paying[^]*paid/);
    expect(textOf(requests[0])).not.toMatch(/About q3|4711/);
    expect(chat.pay.run).not.toHaveBeenCalled();
    expect(idsOf(await chat.exchanges())).toEqual(["q0", "q1", "q2", "paying"]);
  });

  test("an edit drops all that is later, and the turns after it are cheap again", async () => {
    const chat = await oldChat();
    const { result, requests } = await chat.ask("instead", [], { replace: "q20" });
    expect(result.text).toBe(ANSWER);
    expect(textOf(requests.at(-1))).toMatch(/About q19[^]*About instead/);
    expect(textOf(requests.at(-1))).not.toMatch(/About q2\d/);
    expect((await chat.ask("next")).read).toBeLessThan(chat.logBytes / 5);
    expect(idsOf(await chat.exchanges()).slice(-3)).toEqual(["q19", "instead", "next"]);
  });

  test.each(["l", "dropped"])("the call id %j is not used again", async (id) => {
    const chat = await oldChat();
    await chat.ask("new", [[call(id, "look")]]);
    const ids = callsIn(await loadMessages(chat.store, "c")).map(({ toolUseId }) => toolUseId);
    expect(ids).toEqual(["p", "l", expect.not.stringMatching(/^(p|l|dropped)$/)]);
    expect(chat.look.run).toHaveBeenCalledTimes(1);
  });

  test("a document's name is not used again", async () => {
    const chat = await oldChat();
    await chat.run({ prompt: [{ text: "And this." }, document("Notes")] });
    const names = filesOf({ messages: await loadMessages(chat.store, "c") }).map(({ name }) => name);
    expect(names).toEqual(["Notes", expect.stringMatching(/^Notes./)]);
  });
});
