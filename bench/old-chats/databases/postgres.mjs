import pg from "pg";
import { postgresStore } from "#converse-tools/postgres";
import { inBatches } from "./batches.mjs";

const ROWS_PER_INSERT = 200;

export function open(url) {
  const pool = new pg.Pool({ connectionString: url });
  const traffic = { requests: 0, bytesRead: 0 };
  const store = postgresStore({
    async query(text, values) {
      const result = await pool.query(text, values);
      traffic.requests++;
      for (const { entry = "" } of result.rows) traffic.bytesRead += Buffer.byteLength(entry);
      return result;
    },
  });

  return {
    store,
    traffic,
    create: () => store.createTable(),

    async copyIn(id, entries) {
      for await (const batch of inBatches(entries, ROWS_PER_INSERT)) {
        const rows = batch.map((_, index) => `($1, $${2 * index + 2}, $${2 * index + 3})`);
        const values = batch.flatMap(({ seq, text }) => [seq, text]);
        await pool.query(`INSERT INTO log (id, seq, entry) VALUES ${rows.join(", ")}`, [id, ...values]);
      }
      await pool.query("ANALYZE log");
    },

    cutBack: (id, length) => pool.query("DELETE FROM log WHERE id = $1 AND seq >= $2", [id, length]),
  };
}
