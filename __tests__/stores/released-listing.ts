// The stores that the released manuals showed, which users have copied. They ignore the range of `load`.

export const RELEASED_TABLE =
  "CREATE TABLE log (id text, seq int, entry text NOT NULL, PRIMARY KEY (id, seq))";

/** As the manual of version 0.2.0 lists it. */
export function releasedStore(db) {
  return {
    async load(id) {
      const { rows } = await db.query("SELECT entry FROM log WHERE id = $1 ORDER BY seq", [id]);
      return rows.map(({ entry }) => JSON.parse(entry));
    },

    async append(id, seq, entry) {
      // The primary key refuses a number that is taken.
      const { rows } = await db.query(
        `INSERT INTO log (id, seq, entry)
         SELECT $1, $2, $3
         WHERE $2 = 0 OR EXISTS (SELECT 1 FROM log WHERE id = $1 AND seq = $2 - 1)
         RETURNING seq`,
        [id, seq, JSON.stringify(entry)],
      );
      if (rows.length === 0) throw new Error(`Entry ${seq} follows no entry.`);
    },

    async delete(id) {
      await db.query("DELETE FROM log WHERE id = $1", [id]);
    },
  };
}

/** The manual of version 0.1.0 showed this INSERT, which takes any `seq` that is free. */
export const storeWithPlainInsert = (db) => ({
  ...releasedStore(db),
  async append(id, seq, entry) {
    await db.query("INSERT INTO log VALUES ($1, $2, $3)", [id, seq, JSON.stringify(entry)]);
  },
});
