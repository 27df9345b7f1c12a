import { postgresStore } from "converse-tools/postgres";
import { checkStore } from "converse-tools/testing";
import { APPROVED, held, storedChat, textsIn } from "../journal/chat.js";
import { assistant, call, image, user } from "../support/helpers.js";
import { databaseOfFile } from "../support/postgres.js";
import { RELEASED_TABLE, releasedStore, storeWithPlainInsert } from "./released-listing.js";

const db = databaseOfFile();
beforeAll(() => db.query(RELEASED_TABLE));
beforeEach(() => db.query("TRUNCATE log"));

test("postgresStore goes on with a conversation of the released listing, which can still read it", async () => {
  const options = { conversationId: "Zoë's \\ 100% #1 😀" };
  const [before, after] = [storedChat(releasedStore(db)), storedChat(postgresStore(db))];
  await before.run([[call("p", "pay")]], { ...options, prompt: "Pay." });
  await after.store.createTable();
  await after.run(["Paid."], { ...options, decisions: { p: APPROVED } });
  const { messages } = await before.run(["Welcome."], { ...options, prompt: "Thanks." });
  expect(after.pay.run).toHaveBeenCalledTimes(1);
  expect(textsIn(messages)).toEqual(["Pay.", "Paid.", "Thanks.", "Welcome."]);
});

describe.each([
  ["postgresStore", postgresStore],
  ["the released listing for PostgreSQL", releasedStore],
])("%s", (_, makeStore) => {
  test.each([
    ["is taken", 0],
    ["has no entry before it", 2],
  ])("it refuses a seq that %s", async (_, seq) => {
    const store = makeStore(db);
    await store.append("c", 0, { version: 2, n: 0 });
    await expect(store.append("c", seq, { version: 2, n: 1 })).rejects.toThrow();
    expect(await store.load("c")).toEqual([{ version: 2, n: 0 }]);
  });

  test("a run whose conversation is deleted starts no call and leaves no row", async () => {
    const chat = storedChat(makeStore(db));
    const reply = () => chat.store.delete("c").then(() => [call("r", "refund")]);
    const { error } = await chat.run([reply], { prompt: "Refund it." });
    expect(error.code).toBe("invalid_request");
    expect(chat.refund.run).not.toHaveBeenCalled();
    expect(await chat.entries()).toEqual([]);
  });
});

describe.each([
  ["postgresStore", postgresStore],
  ["the released listing for PostgreSQL", releasedStore],
  ["a PostgreSQL store with a plain INSERT", storeWithPlainInsert],
])("%s", (_, makeStore) => {
  test("it passes checkStore, which leaves no row", async () => {
    await checkStore(makeStore(db));
    expect((await db.query("SELECT id FROM log")).rows).toEqual([]);
  });

  test("bytes and a NUL character come back as they were", async () => {
    const chat = storedChat(makeStore(db));
    await chat.run(["Seen."], { prompt: [{ text: "a\0b" }, image()] });
    expect((await chat.load()).messages).toEqual([user("a\0b", image()), assistant("Seen.")]);
  });

  test("five approvals at once pay once", async () => {
    const chat = storedChat(makeStore(db));
    await chat.run([[call("p", "pay")]], { prompt: "Pay." });
    await Promise.all(Array.from({ length: 5 }, () => chat.run(["Paid."], { decisions: { p: APPROVED } })));
    expect(chat.pay.run).toHaveBeenCalledTimes(1);
    expect((await chat.load()).state).toBe("answered");
  });

  /** Deletes the conversation while its second run waits for the model. `finish` lets that run go on. */
  async function deleteDuringRun() {
    const chat = storedChat(makeStore(db));
    await chat.run(["Old answer."], { prompt: "Old question." });
    const reply = held([call("a", "look")]);
    const running = chat.run([reply.wait, "Stale answer."], { prompt: "Stale question." });
    await reply.reached;
    await chat.store.delete("c");
    return { chat, finish: () => (reply.release(), running) };
  }

  test("a conversation that was deleted during a run reads as empty", async () => {
    const { chat, finish } = await deleteDuringRun();
    await finish();
    expect(await chat.load()).toMatchObject({ state: "empty", messages: [] });
  });

  test.each([0, 1, 2])(
    "its id works again, when the old run ends after %i new turns",
    async (turnsBefore) => {
      const { chat, finish } = await deleteDuringRun();
      const expected = [];
      for (let turn = 0; turn < 6; turn++) {
        if (turn === turnsBefore) await finish();
        const { error } = await chat.run([`Answer ${turn}.`], { prompt: `Question ${turn}.` });
        expect(error).toBeUndefined();
        expected.push(`Question ${turn}.`, `Answer ${turn}.`);
      }
      expect(textsIn((await chat.load()).messages)).toEqual(expected);
    },
  );
});
