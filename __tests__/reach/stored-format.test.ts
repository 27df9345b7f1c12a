// Real runs wrote this fixture: two external calls that were overtaken, a steering message, a snapshot with a base, a
// late result, a stop, and a paused sub-agent with a message that waits. Never write it anew.
import { memoryStore } from "converse-tools";
import log from "../fixtures/log-v3-reach.json";
import { APPROVED } from "../journal/chat.js";
import { wholeOnly } from "../old-chats/stores.js";
import { tool } from "../support/helpers.js";
import { agent, byAgent, reachableChat, textsOf, timesIn, toldOf } from "./chat.js";

describe.each([
  ["reads ranges", memoryStore],
  ["ignores ranges", () => wholeOnly(memoryStore())],
])("in a store that %s", (_, makeStore) => {
  async function open() {
    const [find, refund] = [tool("find"), tool("refund", () => "refunded", { needsApproval: true })];
    const chat = reachableChat(undefined, { store: makeStore(), tools: [agent("research", [find, refund])] });
    for (const [seq, entry] of log.entries()) await chat.store.append("c", seq, entry);
    return { ...chat, find, refund };
  }

  test("a log with messages from others and a paused sub-agent opens whole", async () => {
    const chat = await open();
    expect(log.some(({ snapshot }) => snapshot?.base)).toBe(true);
    const stored = await chat.load();
    expect(stored).toMatchObject({
      state: "paused",
      pending: [
        { toolUseId: "a/r", name: "refund", input: { order: 17 }, waitsFor: "approval", via: ["research"] },
      ],
    });
    expect(["Be brief.", "v41 is live", "[The user stopped"].map((text) => timesIn(stored, text))).toEqual([
      1, 1, 1,
    ]);
    expect((await chat.exchanges()).flatMap(({ steering }) => steering)).toMatchObject([
      { promptId: "m1", isWaiting: false },
      { promptId: "m2", isWaiting: true },
    ]);
  });

  test("it goes on from its summary, and takes a late result for a call from before that", async () => {
    const chat = await open();
    const script = byAgent({ research: ["Refunded."], parent: ["Thanked.", "Both are live."] });
    const [inner, outer] = (await chat.run(script, { decisions: { "a/r": APPROVED } })).requests;
    expect([toldOf(inner, "f"), toldOf(outer, "a")]).toEqual(['"found"', '"Refunded."']);
    expect([timesIn(outer, "Two deploys are under way."), textsOf(outer).at(-1)]).toEqual([
      1,
      "Then thank them.",
    ]);
    expect(chat.refund.run.mock.calls.map(([input]) => input)).toEqual([{ order: 17 }]);
    expect(chat.find.run).not.toHaveBeenCalled();

    const decisions = { d1: { result: "v41 is live" }, d2: { result: "v42 is live" } };
    const { result } = await chat.run(script, { decisions });
    expect([result.text, timesIn(result, "v41"), timesIn(result, "v42")]).toEqual(["Both are live.", 1, 1]);
  });
});
