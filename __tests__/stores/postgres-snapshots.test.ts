import { expectNothingLostWhenKilled } from "../old-chats/killing.js";
import { until } from "../support/helpers.js";
import { connect, emptyPostgresStore, sharedDatabaseUrl, testOnServer } from "../support/postgres.js";

const OTHER_CLIENTS = `SELECT pid FROM pg_stat_activity
  WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`;

testOnServer.each([
  ["before it is sent", [0]],
  ["while the server has it", [0, 1]],
  ["once it has landed", [1]],
])(
  "a process that is killed while it writes a snapshot to postgres, %s, loses nothing",
  async (moment, left) => {
    const url = await sharedDatabaseUrl();
    const client = await connect(url);
    const store = await emptyPostgresStore(client, "log");
    const settled = () => until(async () => (await client.query(OTHER_CLIENTS)).rows.length === 0);
    const { snapshotsLeft } = await expectNothingLostWhenKilled(store, url, moment, settled);
    expect(left).toContain(snapshotsLeft);
  },
);
