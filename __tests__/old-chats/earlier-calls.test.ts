import { followConversation } from "converse-tools";
import { APPROVED } from "../journal/chat.js";
import { call, callsIn } from "../support/helpers.js";
import { REFUSED, snapshotsIn, startChat } from "./chat.js";

const looks = (id) => [[call(id, "look", { text: id })]];

/** The ids of each question's earlier calls. */
async function earlierIn(chat) {
  const exchanges = await chat.exchanges();
  return Object.fromEntries(
    exchanges.map(({ promptId, earlierCalls }) => [promptId, earlierCalls.map(({ toolUseId }) => toolUseId)]),
  );
}

async function threeQuestions() {
  const chat = await startChat();
  for (const id of ["a", "b", "c"]) await chat.ask(id.toUpperCase(), looks(id));
  return chat;
}

test("an edit shows the calls that it dropped with the new question, as they were", async () => {
  const chat = await threeQuestions();
  const dropped = (await chat.exchanges()).slice(1).flatMap(({ replies }) => replies[0].calls);
  const { requests } = await chat.ask("edit", looks("d"), { replace: "B" });
  expect(await earlierIn(chat)).toEqual({ A: [], edit: ["b", "c"] });
  expect((await chat.exchanges())[1].earlierCalls).toEqual(dropped);
  expect(callsIn(requests[1].messages).map(({ toolUseId }) => toolUseId)).toEqual(["a", "d"]);
});

test("a regenerate keeps its question's calls in the replies, and shows those of later questions as earlier", async () => {
  const chat = await threeQuestions();
  await chat.run({ regenerate: "B" });
  expect(await earlierIn(chat)).toEqual({ A: [], B: ["c"] });
  expect((await chat.exchanges())[1].replies[0].calls).toMatchObject([{ toolUseId: "b" }]);
  await chat.run({ regenerate: "B" });
  expect(await earlierIn(chat)).toEqual({ A: [], B: ["c"] });
});

test("a second edit takes over the earlier calls of the first", async () => {
  const chat = await threeQuestions();
  await chat.ask("first", looks("d"), { replace: "B" });
  await chat.ask("second", [], { replace: "first" });
  expect(await earlierIn(chat)).toEqual({ A: [], second: ["b", "c", "d"] });
});

test("an edit that is undone leaves each call where it was, and none for the next question", async () => {
  const chat = await threeQuestions();
  await chat.ask("edit", [], { replace: "C" });
  const before = await chat.exchanges();
  expect((await chat.run({ prompt: REFUSED, replace: "B" })).error.code).toBe("invalid_request");
  expect(await chat.exchanges()).toEqual(before);
  await chat.ask("next");
  expect(await earlierIn(chat)).toEqual({ A: [], B: [], edit: ["c"], next: [] });
});

test("a call that was refused, or that still waited, is not an earlier call", async () => {
  const chat = await startChat();
  await chat.ask("A", [[call("yes", "pay"), call("no", "pay")]]);
  await chat.run({ decisions: { yes: APPROVED, no: { approved: false } } }, [[call("waits", "pay")]]);
  await chat.ask("edit", [], { replace: "A" });
  expect(await earlierIn(chat)).toEqual({ edit: ["yes"] });
});

test("a page and a follower have the earlier calls of a question from before a snapshot", async () => {
  const chat = await threeQuestions();
  await chat.ask("edit", [], { replace: "B" });
  await chat.talk(0, 30);
  expect(await snapshotsIn(chat.store)).not.toEqual([]);
  const expected = { promptId: "edit", earlierCalls: [{ toolUseId: "b" }, { toolUseId: "c" }] };
  expect(await chat.exchanges({ last: 1, before: "q0" })).toMatchObject([expected]);
  expect(await followConversation(chat.store, "c").exchange("edit")).toMatchObject(expected);
});
