// What is particular to postgresStore. The tests that all stores share are in stores.test.ts.
import { randomBytes } from "node:crypto";
import { ConversationError, memoryStore } from "converse-tools";
import { postgresStore } from "converse-tools/postgres";
import { storedChat } from "../journal/chat.js";
import { afterTest, delay } from "../support/helpers.js";
import {
  connect,
  databaseOfFile,
  emptyPostgresStore,
  sharedDatabaseUrl,
  testOnServer,
  uniqueName,
} from "../support/postgres.js";

const db = databaseOfFile();
const entry = (n) => ({ version: 3, n });
const failureOf = (promise) => promise.then(undefined, (error) => error);

async function fill(store, count) {
  for (let seq = 0; seq < count; seq++) await store.append("c", seq, entry(seq));
  return store;
}

async function storeOnTable(columns) {
  const table = uniqueName();
  await db.query(`CREATE TABLE ${table} (${columns})`);
  return postgresStore(db, { table });
}

describe("postgresStore's table", () => {
  beforeAll(() => db.query('CREATE SCHEMA "Chat"'));

  test.each([
    ["ChatLog", "public", "ChatLog"],
    ["user", "public", "user"],
    ["chat-log 2", "public", "chat-log 2"],
    ["Chat.order", "Chat", "order"],
    ['"Chat"."v1.2 ""new"""', "Chat", 'v1.2 "new"'],
    ["x (a int); DROP TABLE log; --$1", "public", "x (a int); DROP TABLE log; --$1"],
  ])("%s is taken as a name", async (table, schema, name) => {
    const store = await fill(await emptyPostgresStore(db, table), 2);
    expect(await store.load("c")).toEqual([entry(0), entry(1)]);
    await store.delete("c");
    const found = "SELECT 1 FROM pg_tables WHERE schemaname = $1 AND tablename = $2";
    expect((await db.query(found, [schema, name])).rows).toHaveLength(1);
  });

  test.each(["", "a.", ".a", "a.b.c", '""', 'a"; DROP TABLE log; --', '"a" "b"', "a\0b", null])(
    "%j is refused as a name",
    (table) => expect(() => postgresStore(db, { table })).toThrow(/table must be a name or schema.name/),
  );

  test("createTable may be called many times at once, and again later, and keeps the rows", async () => {
    for (let round = 0; round < 5; round++) {
      const table = uniqueName();
      const [store] = await Promise.all(Array.from({ length: 8 }, () => emptyPostgresStore(db, table)));
      await fill(store, 1);
      await store.createTable();
      expect(await store.load("c")).toEqual([entry(0)]);
    }
  });

  test("a jsonb column works, and a NUL that it cannot hold is a clear error", async () => {
    const store = await fill(
      await storeOnTable("id text, seq bigint, entry jsonb, PRIMARY KEY (id, seq)"),
      2,
    );
    expect(await store.load("c")).toEqual([entry(0), entry(1)]);
    expect(await failureOf(store.append("c", 2, entry("\0")))).toMatchObject({
      code: "invalid_request",
      message: expect.stringContaining("should be text"),
    });
  });
});

describe("postgresStore's reads", () => {
  test.each([
    { from: 0 },
    { from: 9 },
    { from: 12 },
    { from: 2, to: 11 },
    { from: 0, to: 0 },
    { from: 5, to: 2 },
    { from: 3, to: Infinity },
    { from: 2 ** 40 },
    { last: 0 },
    { last: 3 },
    { last: 13 },
    { last: Infinity },
  ])("the range %p gives exactly its entries, with one query", async (range) => {
    const query = jest.fn(db.query);
    const store = await fill(await emptyPostgresStore({ query }), 12);
    query.mockClear();
    expect(await store.load("c", range)).toEqual(await (await fill(memoryStore(), 12)).load("c", range));
    expect(query).toHaveBeenCalledTimes(1);
  });

  test.each([{ last: 3 }, { from: 4997 }, { from: 10, to: 13 }])(
    "the range %p of a long log visits only its own rows",
    async (range) => {
      const [query, table] = [jest.fn(db.query), uniqueName()];
      const store = await emptyPostgresStore({ query }, table);
      await db.query(`INSERT INTO ${table} SELECT 'c', seq, '{}' FROM generate_series(0, 4999) AS seq`);
      await db.query(`ANALYZE ${table}`);
      await store.load("c", range);
      const [text, values] = query.mock.lastCall;
      const { rows } = await db.query(`EXPLAIN ANALYZE ${text}`, values);
      const plan = rows.map((row) => row["QUERY PLAN"]).join("\n");
      expect(plan).toMatch(/Index Scan.*_pkey.*actual.* rows=3\b/);
      expect(plan).not.toContain("Rows Removed");
    },
  );

  test("ids with a NUL or a lone surrogate are kept apart, also from what they are stored as", async () => {
    const table = uniqueName();
    const store = await emptyPostgresStore(db, table);
    const ids = ["", "a", "a\0", "a\0b", "a\\u0000", "a\uD83D", "a\uD83E", "a\uFFFD"];
    for (const id of ids) await store.append(id, 0, entry(id));
    const { rows } = await db.query(`SELECT id FROM ${table}`);
    const escaped = rows.map(({ id }) => id).filter((id) => !ids.includes(id));
    expect(escaped).toHaveLength(4);
    for (const id of escaped) await store.append(id, 0, entry(id));

    for (const id of [...ids, ...escaped]) {
      expect(await store.load(id)).toEqual([entry(id)]);
      await store.delete(id);
      expect(await store.load(id)).toEqual([]);
    }
  });
});

describe("postgresStore's failures", () => {
  /** A store whose every statement runs under a new role with only these privileges on its table. */
  async function storeWith(privileges) {
    const url = await sharedDatabaseUrl();
    const session = url ? await connect(url) : db;
    const [role, table] = [uniqueName(), uniqueName()];
    await emptyPostgresStore(session, table);
    await session.query(`CREATE ROLE ${role}`);
    await session.query(`GRANT ${privileges} ON ${table} TO ${role}`);
    await session.query(`SET ROLE ${role}`);
    afterTest(async () => {
      for (const text of ["RESET ROLE", `DROP OWNED BY ${role}`, `DROP ROLE ${role}`])
        await session.query(text);
    });
    const query = jest.fn((text, values) => session.query(text, values));
    return { store: postgresStore({ query }, { table }), query };
  }

  test("a missing table ends a run at once, and says what to do", async () => {
    const query = jest.fn(db.query);
    const { error } = await storedChat(postgresStore({ query }, { table: "absent" })).run([], {
      prompt: "Hi.",
    });
    expect(error).toBeInstanceOf(ConversationError);
    expect(error.code).toBe("invalid_request");
    expect(error.message).toMatch(/"absent" does not exist. Call createTable/);
    expect(query).toHaveBeenCalledTimes(1);
  });

  test("createTable names a schema that is missing", async () => {
    expect(await failureOf(emptyPostgresStore(db, "absent.log"))).toMatchObject({
      code: "invalid_request",
      message: expect.stringMatching(/schema of the table "absent"."log" does not exist/),
    });
  });

  test.each([
    ["other columns", "line text"],
    ["no key, which would let two runs write one entry", "id text, seq int, entry text"],
  ])("a table is refused if it has %s", async (_, columns) => {
    expect(await failureOf(fill(await storeOnTable(columns), 1))).toMatchObject({
      code: "invalid_request",
      message: expect.stringContaining("the primary key (id, seq)"),
    });
  });

  test("an id that is too long for the key is a clear error", async () => {
    const store = await emptyPostgresStore(db);
    expect(await failureOf(store.append(randomBytes(3000).toString("hex"), 0, entry(0)))).toMatchObject({
      code: "invalid_request",
      message: expect.stringContaining("too long"),
    });
  });

  test("a missing privilege ends a run with access_denied, and is named", async () => {
    const { store } = await storeWith("SELECT");
    const append = jest.spyOn(store, "append");
    const { error } = await storedChat(store).run([], { prompt: "Hi." });
    expect(error).toMatchObject({ code: "access_denied", message: expect.stringContaining("INSERT") });
    expect(append).toHaveBeenCalledTimes(1);
    expect((await failureOf(store.delete("c"))).message).toContain("DELETE");
  });

  test("a role that may neither create nor update uses the table, and stops asking for a lock", async () => {
    const { store, query } = await storeWith("SELECT, INSERT, DELETE");
    await store.createTable();
    await fill(store, 3);
    await store.delete("c");
    await expect(store.append("c", 3, entry(3))).rejects.toMatchObject({ code: "conflict" });
    query.mockClear();
    await fill(store, 3);
    expect(query).toHaveBeenCalledTimes(3);
  });

  test("a lost connection is tried again", async () => {
    const query = jest.fn(db.query);
    const store = await emptyPostgresStore({ query });
    query.mockImplementationOnce(db.query).mockRejectedValueOnce(new Error("Connection terminated"));
    expect((await storedChat(store).run(["Hello."], { prompt: "Hi." })).result.text).toBe("Hello.");
  });
});

describe("postgresStore on two connections", () => {
  /** Runs `first` in a transaction that stays open until `second` waits for it. */
  async function overlap(first, second) {
    const url = await sharedDatabaseUrl();
    const [one, other] = [await connect(url), await connect(url)];
    await fill(await emptyPostgresStore(one, "log"), 2);
    await one.query("BEGIN");
    await first(one);
    let hasEnded = false;
    const outcome = failureOf(second(other)).finally(() => (hasEnded = true));
    const isWaiting = "SELECT 1 WHERE cardinality(pg_blocking_pids($1)) > 0";
    while (!hasEnded && (await one.query(isWaiting, [other.processID])).rows.length === 0) await delay(5);
    await one.query("COMMIT");
    return { error: await outcome, left: await postgresStore(one).load("c") };
  }
  const append = (client) => postgresStore(client).append("c", 2, entry(2));
  const remove = (client) => postgresStore(client).delete("c");

  testOnServer("an append that meets a delete under way is refused, and leaves no row", async () => {
    expect(await overlap(remove, append)).toMatchObject({ error: { code: "conflict" }, left: [] });
  });

  testOnServer("a delete that meets an append under way removes that entry too", async () => {
    expect(await overlap(append, remove)).toEqual({ error: undefined, left: [] });
  });

  testOnServer("createTable resolves when it meets another that is under way", async () => {
    const create = (client) => emptyPostgresStore(client, "chats").then(() => undefined);
    expect((await overlap(create, create)).error).toBeUndefined();
  });
});
