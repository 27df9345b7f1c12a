import { followConversation } from "converse-tools";
import { outlastLease } from "../journal/chat.js";
import { call, delay, endpoint, expectSendable, runScript } from "../support/helpers.js";
import { after, reachableChat, STALLS, textsOf, timesIn } from "./chat.js";

const EMAIL = { prompt: "Email all customers.", promptId: "q1" };

/** The run is in another process, and this one reaches it. `open` gives an empty `store`, and its `url`. */
export function testWithTwoProcesses(test, open) {
  async function start(scriptFor, moment = "never") {
    const { store, url } = await open();
    const chat = reachableChat(undefined, { store });
    const bedrock = await endpoint(scriptFor(chat));
    const args = [bedrock.url, url, moment];
    const exited = runScript("__tests__/reach/runner.ts", { args }).catch((error) => error);
    return { chat, bedrock, exited };
  }

  test("one process follows, steers and stops the run of another", async () => {
    const { chat, bedrock, exited } = await start((chat) => [
      after(() => chat.steer("Be brief."), [call("e", "email")]),
      STALLS,
    ]);
    const follower = followConversation(chat.store, "c");
    let hasExited = false;
    void exited.then(() => (hasExited = true));
    while (!hasExited && !(await follower.exchange())?.draftText)
      await delay(50).then(() => follower.refresh());
    expect(await follower.exchange()).toMatchObject({
      state: "running",
      draftText: "So far",
      replies: [{ calls: [{ name: "email", result: { status: "success" } }] }],
      steering: [{ promptId: "Be brief.", isWaiting: false }],
    });

    expect(await chat.stop({ promptId: "q1" })).toBe(true);
    expect(await exited).toMatchObject({ stdout: "emailed\ncancelled\n", stderr: "" });
    await follower.refresh();
    expect(await follower.exchange()).toMatchObject({ state: "unfinished", stoppedText: "So far" });
    expect(bedrock.requests.map((request) => timesIn(request, "Be brief."))).toEqual([0, 1]);

    const { requests } = await chat.run(["Noon."], { prompt: "What time is it?" });
    expect(textsOf(requests[0])).toEqual([
      EMAIL.prompt,
      "Be brief.",
      expect.stringMatching(/^So far\s+\[The user stopped/),
      "What time is it?",
    ]);
  });

  test.each([
    ["before the claim", 0, 1],
    ["after the claim", 0, 1],
    ["during the tool", 1, 1],
    ["before the result", 1, 1],
    ["after the result", 1, 1],
    ["during the answer", 1, 2],
    ["before the release", 1, 2],
    ["after the release", 1, 2],
  ])("after SIGKILL %s, each accepted message reaches the model once", async (moment, emails, count) => {
    const accepted = [];
    const send = (chat, text) => async () => (await chat.steer(text)) && accepted.push(text);
    const { chat, exited } = await start(
      (chat) => [
        after(send(chat, "Be brief."), [call("e", "email")]),
        after(send(chat, "Be kind."), "Sent."),
        "Kindly sent.",
      ],
      moment,
    );
    expect(await exited).toMatchObject({ signal: "SIGKILL", stdout: "emailed\n".repeat(emails) });
    expect(accepted).toHaveLength(count);
    // The lease outlives its process, so this is accepted too, unless the run had released it.
    await send(chat, "Sign it.")();
    expect(accepted.includes("Sign it.")).toBe(moment !== "after the release");

    outlastLease();
    expect((await chat.run(["Done."], EMAIL)).result.status).toBe("done");
    const { requests, messages } = await chat.run(["Noon."], { prompt: "What time is it?" });
    expect(textsOf(requests[0]).filter((text) => accepted.includes(text))).toEqual(accepted);
    expect(chat.email.run).not.toHaveBeenCalled();
    await expectSendable(messages);
  });

  async function expectMarkAfterKill(moment) {
    const script = (chat) => [after([() => chat.steer("Be brief."), chat.stop], { stallMs: Infinity })];
    const { chat, exited } = await start(script, moment);
    expect(await exited).toMatchObject({ signal: "SIGKILL" });
    outlastLease();
    const { requests } = await chat.run(["Noon."], { prompt: "What time is it?" });
    expect([timesIn(requests[0], "Be brief."), timesIn(requests[0], "[The user stopped")]).toEqual([1, 1]);
  }

  test("a stopped question is marked if its run is killed before it has saved its end", () =>
    expectMarkAfterKill("before the stop"));

  test("a stopped question is marked if its run is killed once it has saved its end", () =>
    expectMarkAfterKill("after the stop"));
}
