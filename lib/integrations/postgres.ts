import { ConversationError, type DeletableStore, type EntryRange, type StoreEntry } from "../index.js";
import { explain, isAccessDenied } from "./postgres/failures.js";
import { keyOf, quoteTable } from "./postgres/names.js";

/** Such as a `Pool` or a `Client` of the package `pg`, or a `PGlite`. */
export interface PostgresDatabase {
  query(text: string, values: unknown[]): Promise<{ rows: unknown[] }>;
}

export interface PostgresStoreOptions {
  /** A name or `schema.name`, in its exact case. The default is `log`. */
  table?: string | undefined;
}

export interface PostgresStore extends DeletableStore {
  /** Creates the table unless it exists. Several processes may call it at once. */
  createTable(): Promise<void>;
}

/** Conversations in PostgreSQL, with one row for each entry. */
export function postgresStore(
  db: PostgresDatabase,
  { table: name = "log", ...others }: PostgresStoreOptions = {},
): PostgresStore {
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`postgresStore has no option \`${unknown}\`. Its only one is \`table\`.`);
  const table = quoteTable(name);
  let mayLockRows = true;

  async function query<Row>(privilege: string, text: string, values: unknown[]): Promise<Row[]> {
    try {
      return (await db.query(text, values)).rows as Row[];
    } catch (error) {
      throw explain(error, { table, privilege });
    }
  }

  function select(rest: string, values: unknown[]) {
    // As text, since a driver would parse a `jsonb` column by itself.
    const text = `SELECT entry::text AS entry FROM ${table} WHERE id = $1 ${rest}`;
    return query<{ entry: string }>("SELECT on the table", text, values);
  }

  async function rowsIn(key: string, { from = 0, to = Infinity, last }: EntryRange) {
    if (last !== undefined) {
      const newestFirst = await select("ORDER BY seq DESC LIMIT $2", [key, finite(last)]);
      return newestFirst.reverse();
    }
    return select("AND seq >= $2::bigint AND seq < $3::bigint ORDER BY seq", [key, finite(from), finite(to)]);
  }

  /** False if the seq is taken or follows no entry. The lock on the entry before makes it take turns with a `delete`. */
  async function insert(row: unknown[], { locking }: { locking: boolean }): Promise<boolean> {
    const entryBefore = `SELECT 1 FROM ${table} WHERE id = $1 AND seq = $2 - 1 ${locking ? "FOR KEY SHARE" : ""}`;
    const inserted = await query(
      "SELECT and INSERT on the table",
      `INSERT INTO ${table} (id, seq, entry)
       SELECT $1, $2::int, $3 WHERE $2 = 0 OR EXISTS (${entryBefore})
       ON CONFLICT (id, seq) DO NOTHING
       RETURNING seq`,
      row,
    );
    return inserted.length > 0;
  }

  /** A row lock takes the UPDATE privilege, which the role of an append-only log may well lack. */
  async function insertAsPermitted(row: unknown[]): Promise<boolean> {
    if (mayLockRows) {
      try {
        return await insert(row, { locking: true });
      } catch (error) {
        if (!isAccessDenied(error)) throw error;
      }
    }
    const isInserted = await insert(row, { locking: false });
    mayLockRows = false;
    return isInserted;
  }

  async function tableExists(): Promise<boolean> {
    const text = "SELECT 1 WHERE to_regclass($1) IS NOT NULL";
    return (await query("USAGE on the schema of the table", text, [table])).length > 0;
  }

  return {
    async load(id, range = { from: 0 }) {
      const rows = await rowsIn(keyOf(id), range);
      return rows.map(({ entry }) => JSON.parse(entry) as StoreEntry);
    },

    async append(id, seq, entry) {
      if (await insertAsPermitted([keyOf(id), seq, JSON.stringify(entry)])) return;
      throw new ConversationError("conflict", `Entry ${seq} is taken, or the entry before it is gone.`);
    },

    async delete(id) {
      const text = `DELETE FROM ${table} WHERE id = $1 RETURNING seq`;
      // A DELETE waits for an append that is under way, but does not see its row. The next one does.
      let deleted: unknown[];
      do {
        deleted = await query("SELECT and DELETE on the table", text, [keyOf(id)]);
      } while (deleted.length > 0);
    },

    async createTable() {
      // IF NOT EXISTS alone needs the right to create, and would hide a table that is later in the search path.
      if (await tableExists()) return;
      const columns = "id text, seq int, entry text NOT NULL, PRIMARY KEY (id, seq)";
      try {
        await query(
          "CREATE on the schema of the table",
          `CREATE TABLE IF NOT EXISTS ${table} (${columns})`,
          [],
        );
      } catch (error) {
        // Of two that create it at once, one fails in spite of IF NOT EXISTS.
        if (!(await tableExists().catch(() => false))) throw error;
      }
    },
  };
}

/** A `bigint` has no infinity. */
function finite(count: number): number {
  return Math.min(count, Number.MAX_SAFE_INTEGER);
}
