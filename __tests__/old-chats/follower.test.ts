import { ConversationError, followConversation, memoryStore, steer } from "converse-tools";
import { textOf } from "../bedrock/refusals/chat.js";
import { held } from "../journal/chat.js";
import { call } from "../support/helpers.js";
import { ANSWER, idsOf, snapshotsIn, startChat } from "./chat.js";

async function followedChat(store?) {
  const chat = await startChat(store);
  await chat.talk(0, 2);
  const follower = followConversation(chat.meter, "c");
  return { ...chat, follower, refresh: () => chat.costOf(() => follower.refresh()) };
}

test("a follower reads nothing until it is refreshed, and never writes", async () => {
  const { follower, meter, refresh, exchanges } = await followedChat();
  expect([follower.state, meter.take().loads]).toEqual(["empty", 0]);
  expect((await refresh()).appends).toBe(0);
  expect(follower.state).toBe("answered");
  expect([await follower.exchange("q0"), await follower.exchange()]).toEqual(await exchanges());
  expect(await follower.exchange("nobody")).toBeUndefined();
});

test("a follower of an unknown conversation has no exchange", async () => {
  const follower = followConversation(memoryStore(), "c");
  expect([await follower.exchange(), follower.state]).toEqual([undefined, "empty"]);
});

test("a refresh reads only what has been written since, and the entry before it", async () => {
  const { follower, refresh, ask } = await followedChat();
  await refresh();
  const { read: lastEntry, loads } = await refresh();
  expect(loads).toBe(1);
  const { written } = await ask("new", [[call("p", "pay")]]);
  expect(follower.state).toBe("answered");
  expect((await refresh()).read).toBe(lastEntry + written);
  expect(await follower.exchange()).toMatchObject({ promptId: "new", state: "paused" });
});

test("refreshes at the same time take each entry in once", async () => {
  const { follower, ask, exchanges } = await followedChat();
  await follower.refresh();
  await ask("new", [[call("l", "look")]]);
  await Promise.all([follower.refresh(), follower.refresh(), follower.refresh()]);
  const { requests } = await ask("next", [], { follower });
  expect(textOf(requests[0]).match(/About new/g)).toHaveLength(1);
  expect(await follower.exchange("new")).toEqual((await exchanges())[2]);
});

test("a run with a follower reads nothing, and the follower shows its work as it happens", async () => {
  const { follower, ask, exchanges } = await followedChat();
  await follower.refresh();
  const reply = held("Seen.");
  const running = ask("new", [[call("l", "look")], reply.wait], { follower });
  await reply.reached;
  await follower.refresh();
  expect(await follower.exchange()).toMatchObject({
    promptId: "new",
    state: "running",
    replies: [{ calls: [{ toolUseId: "l", result: { status: "success" } }] }],
  });
  reply.release();
  expect((await running).loads).toBe(0);
  expect([follower.state, await follower.exchange()]).toEqual(["answered", (await exchanges()).at(-1)]);
});

test("a run whose follower is behind does nothing and gets a conflict, until that is refreshed", async () => {
  const { follower, ask, exchanges } = await followedChat();
  await follower.refresh();
  await ask("other");
  const { error, requests } = await ask("mine", [], { follower });
  expect([error.code, requests]).toEqual(["conflict", []]);
  await follower.refresh();
  expect((await ask("mine", [], { follower })).result.text).toBe(ANSWER);
  expect(idsOf(await exchanges())).toEqual(["q0", "q1", "other", "mine"]);
});

test("of two runs at once with one follower, one gets a conflict and the follower shows the other", async () => {
  const { follower, ask, exchanges } = await followedChat();
  await follower.refresh();
  const reply = held("First.");
  const first = ask("first", [reply.wait], { follower });
  await reply.reached;
  expect((await ask("second", [], { follower })).error.code).toBe("conflict");
  reply.release();
  expect((await first).result.text).toBe("First.");
  expect(await follower.exchange()).toEqual((await exchanges())[2]);
});

test("a follower does not show what its run failed to save", async () => {
  const store = memoryStore();
  async function append(id, seq, entry) {
    if (JSON.stringify(entry).includes("Lost.")) throw new ConversationError("invalid_request", "No room.");
    await store.append(id, seq, entry);
  }
  const { follower, ask } = await followedChat({ load: store.load, append });
  expect((await ask("new", ["Lost."], { follower })).error.code).toBe("invalid_request");
  expect(await follower.exchange()).toMatchObject({ promptId: "new", replies: [] });
});

test("one follower serves many runs, through snapshots and an edit of a question from before them", async () => {
  const { follower, talk, ask, store, exchanges } = await followedChat();
  await talk(2, 40, () => ({ follower }));
  expect(await snapshotsIn(store)).not.toEqual([]);
  expect(await follower.exchange("q3")).toEqual((await exchanges())[3]);
  await ask("edit", [], { replace: "q3", follower });
  expect(await follower.exchange("q39")).toBeUndefined();
  expect([await follower.exchange("q2"), await follower.exchange()]).toEqual((await exchanges()).slice(2));
});

describe("once its conversation of two turns is deleted", () => {
  async function followedWithNew(turns) {
    const chat = await followedChat();
    await chat.refresh();
    await chat.store.delete("c");
    await chat.talk(10, 10 + turns);
    await chat.refresh();
    return chat;
  }

  test("a refresh finds a longer one under the same id", async () => {
    const { follower } = await followedWithNew(3);
    expect((await follower.exchange()).promptId).toBe("q12");
    expect(await follower.exchange("q0")).toBeUndefined();
  });

  test("a refresh finds that it is empty", async () => {
    const { follower } = await followedWithNew(0);
    expect([follower.state, await follower.exchange()]).toEqual(["empty", undefined]);
  });

  test("a refresh finds a shorter one under the same id", async () => {
    const { follower } = await followedWithNew(1);
    expect((await follower.exchange()).promptId).toBe("q10");
  });

  test("a run with the follower does not send it in place of a new one of the same length", async () => {
    const { follower, ask } = await followedWithNew(2);
    const { requests } = await ask("new", [], { follower });
    expect(requests.map(textOf).join()).not.toContain("About q0.");
  });
});

test("a run does not use the follower of another conversation", async () => {
  const { follower, ask } = await followedChat();
  await follower.refresh();
  const { requests } = await ask("new", [], { follower, conversationId: "other" });
  expect(textOf(requests[0])).toBe("About new.");
  expect((await follower.exchange()).promptId).toBe("q1");
});

test("a run refuses a follower that followConversation did not make", async () => {
  const { error } = await (await startChat()).ask("q", [], { follower: { refresh() {} } });
  expect(error).toMatchObject({ code: "invalid_request", message: expect.stringContaining("follower") });
});

test("a follower that is asked at each step ends with the transcript's exchange, also after a regenerate", async () => {
  const { follower, ask, store, exchanges } = await followedChat();
  const step = (id) => async () => {
    await steer(store, "c", `After ${id}.`);
    await follower.exchange();
    return [call(id, "look")];
  };
  await ask("new", [step("a"), step("b"), step("c")], { follower });
  expect((await follower.exchange()).steering).toHaveLength(3);
  expect(await follower.exchange()).toEqual((await exchanges()).at(-1));
  await ask("new", [], { prompt: undefined, promptId: undefined, regenerate: "new", follower });
  expect(await follower.exchange()).toEqual((await exchanges()).at(-1));
});
