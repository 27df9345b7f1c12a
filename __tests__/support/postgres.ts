// Tests that use this belong in __tests__/stores, with "postgres" in their full names. `npm run test:postgres` runs those.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { MessageChannel, Worker } from "node:worker_threads";
import { postgresStore } from "converse-tools/postgres";
import { Client, Pool } from "pg";
import { afterTest } from "./helpers.js";

const SERVER_URL = process.env.TEST_POSTGRES_URL;

/** For what takes two connections or two processes, which PGlite cannot give. */
export const testOnServer = SERVER_URL ? test : test.skip;

export const uniqueName = () => `test_${randomUUID().replaceAll("-", "")}`;

/** An empty database as `{ query, close }`: on the server at TEST_POSTGRES_URL, or else in PGlite. */
export async function openDatabase() {
  if (!SERVER_URL) return openPglite();
  const { url, drop } = await createDatabase();
  const pool = new Pool({ connectionString: url });
  // `end` resolves before the connections have closed, so the drop may still cut one.
  pool.on("error", () => {});
  return { query: (text, values?) => pool.query(text, values), close: () => pool.end().then(drop) };
}

/** The URL of an empty database that several processes can share during one test, or undefined with no server. */
export async function sharedDatabaseUrl() {
  if (!SERVER_URL) return undefined;
  const { url, drop } = await createDatabase();
  afterTest(drop);
  return url;
}

/** A `pg` client that is closed after the test. */
export async function connect(url) {
  const client = new Client({ connectionString: url });
  await client.connect();
  afterTest(() => client.end());
  return client;
}

/** PGlite takes seconds to start, so a file's tests share a database. It opens when the first one asks. */
export function databaseOfFile() {
  let opening;
  afterAll(async () => (await opening)?.close());
  return { query: async (text, values?) => (await (opening ??= openDatabase())).query(text, values) };
}

/** A store on a new table. */
export async function emptyPostgresStore(db, table = uniqueName()) {
  const store = postgresStore(db, { table });
  await store.createTable();
  return store;
}

async function createDatabase() {
  const name = uniqueName();
  await runOnServer(`CREATE DATABASE ${name}`);
  const url = new URL(SERVER_URL);
  url.pathname = name;
  return { url: url.href, drop: () => runOnServer(`DROP DATABASE ${name} WITH (FORCE)`) };
}

async function runOnServer(statement) {
  const client = new Client({ connectionString: SERVER_URL });
  await client.connect();
  await client.query(statement).finally(() => client.end());
}

// PGlite loads its parts with import(), which jest's sandbox lacks and a worker has.
const PGLITE_WORKER = `
  const { parentPort, workerData } = require("node:worker_threads");
  const db = new (require(workerData).PGlite)();
  parentPort.on("message", ({ text, values, port }) =>
    db.query(text, values).then(
      ({ rows }) => port.postMessage({ rows }),
      ({ message, code }) => port.postMessage({ failure: { message, code } }),
    ),
  );
`;

function openPglite() {
  // Optimising all of PostgreSQL costs more than a file's queries do.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  const workerData = require.resolve("@electric-sql/pglite");
  const worker = new Worker(PGLITE_WORKER, { eval: true, workerData });
  async function query(text, values = []) {
    const { port1, port2 } = new MessageChannel();
    worker.postMessage({ text, values, port: port2 }, [port2]);
    const [{ rows, failure }] = await once(port1, "message");
    port1.close();
    if (failure) throw Object.assign(new Error(failure.message), { code: failure.code });
    return { rows };
  }
  return { query, close: () => worker.terminate() };
}
