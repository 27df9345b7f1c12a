// PGlite is PostgreSQL inside this process. A Pool of `pg` has the same `query`, and can take its place.
import { PGlite } from "@electric-sql/pglite";
import { postgresStore } from "converse-tools/postgres";

export interface Database {
  query<Row>(text: string, values?: unknown[]): Promise<{ rows: Row[] }>;
}

const TABLES = [
  `orders (
    customer_id text,
    order_id text,
    item text NOT NULL,
    total_cents int NOT NULL,
    refunded_cents int NOT NULL,
    is_delivered boolean NOT NULL,
    delivery_date text,
    PRIMARY KEY (customer_id, order_id)
  )`,
  `payments (
    idempotency_key text PRIMARY KEY,
    amount_cents int NOT NULL
  )`,
  `chats (
    customer_id text,
    chat_id text,
    title text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (customer_id, chat_id)
  )`,
  // What people and models write is kept as json, since text and jsonb both refuse a NUL.
  `refund_requests (
    id serial PRIMARY KEY,
    customer_id text NOT NULL,
    conversation_id text NOT NULL,
    tool_use_id text NOT NULL,
    input json NOT NULL,
    words json NOT NULL,
    photos json NOT NULL,
    photo_count int NOT NULL,
    decided_at timestamptz,
    closed_as text,
    UNIQUE (conversation_id, tool_use_id)
  )`,
];

/** With no folder, it is in memory. Only one process may have a folder open. */
export function openDatabase(folder?: string): Promise<PGlite> {
  return PGlite.create(folder);
}

export async function createTables(database: Database): Promise<void> {
  await postgresStore(database).createTable();
  for (const table of TABLES) await database.query(`CREATE TABLE IF NOT EXISTS ${table}`);
}
