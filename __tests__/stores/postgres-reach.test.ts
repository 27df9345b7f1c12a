import { testWithTwoProcesses } from "../reach/two-processes.js";
import { afterTest } from "../support/helpers.js";
import { emptyPostgresStore, sharedDatabaseUrl, testOnServer } from "../support/postgres.js";
import { Pool } from "pg";

describe("two processes on postgresStore", () => {
  testWithTwoProcesses(testOnServer, async () => {
    const url = await sharedDatabaseUrl();
    const pool = new Pool({ connectionString: url });
    // `end` resolves before the connections have closed, so the drop may still cut one.
    pool.on("error", () => {});
    afterTest(() => pool.end());
    return { url, store: await emptyPostgresStore(pool, "log") };
  });
});
