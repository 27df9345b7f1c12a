import { readFileSync } from "node:fs";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import { transformSync } from "esbuild";
import { assistant, call, image, ROOT, user } from "../support/helpers.js";
import { APPROVED, held, storedChat, textsIn } from "./chat.js";
import { startPostgres } from "./postgres.js";

const [, section] = readFileSync(join(ROOT, "docs/stores.md"), "utf8").split("## Your own store");
const example = (language) => section.match(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "ms"))[1];

function storeOfTheManual(db) {
  const { code } = transformSync(example("ts"), { loader: "ts", format: "cjs" });
  const module = { exports: {} };
  compileFunction(code, ["module"])(module);
  return module.exports.postgresStore(db);
}

/** The manual of version 0.1.0 showed this INSERT, which takes any `seq` that is free. */
const storeWithPlainInsert = (db) => ({
  ...storeOfTheManual(db),
  async append(id, seq, entry) {
    await db.query("INSERT INTO log VALUES ($1, $2, $3)", [id, seq, JSON.stringify(entry)]);
  },
});

let db;
beforeAll(async () => {
  db = startPostgres();
  await db.query(example("sql"));
});
beforeEach(() => db.query("TRUNCATE log"));
afterAll(() => db.close());

test.each([
  ["is taken", 0],
  ["has no entry before it", 2],
])("the manual's store refuses a seq that %s", async (_, seq) => {
  const store = storeOfTheManual(db);
  await store.append("c", 0, { version: 2, n: 0 });
  await expect(store.append("c", seq, { version: 2, n: 1 })).rejects.toThrow();
  expect(await store.load("c")).toEqual([{ version: 2, n: 0 }]);
});

test("in the manual's store, a run whose conversation is deleted starts no call and leaves no row", async () => {
  const chat = storedChat(storeOfTheManual(db));
  const reply = () => chat.store.delete("c").then(() => [call("r", "refund")]);
  const { error } = await chat.run([reply], { prompt: "Refund it." });
  expect(error.code).toBe("invalid_request");
  expect(chat.refund.run).not.toHaveBeenCalled();
  expect(await chat.entries()).toEqual([]);
});

describe.each([
  ["the manual's store", storeOfTheManual],
  ["a store with a plain INSERT", storeWithPlainInsert],
])("%s", (_, makeStore) => {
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
