// Compiles only if the store takes each of these with no cast. Jest checks no types, so `tsc` does it here.
import type { PGlite } from "@electric-sql/pglite";
import { postgresStore } from "converse-tools/postgres";
import type { Client, Pool, PoolClient } from "pg";

export const open = (db: Pool | PoolClient | Client | PGlite) => postgresStore(db);
