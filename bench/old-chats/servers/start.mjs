// Each of these gives `{ url, stop }`.
import { fork } from "node:child_process";
import { once } from "node:events";
import { startPostgres } from "../../../scripts/postgres/server.mjs";

export const startModel = (env) => startProcess("model.mjs", env);

export const DATABASE_SERVERS = [
  { id: "dynamodb", label: "DynamoDB", start: (env) => startProcess("dynalite.mjs", env) },
  { id: "postgres", label: "PostgreSQL", start: startPostgresIfInstalled },
];

async function startProcess(file, env) {
  const server = fork(new URL(file, import.meta.url), { env });
  const stop = () => void server.kill();
  try {
    const [url] = await once(server, "message", { signal: AbortSignal.timeout(30_000) });
    return { url, stop };
  } catch (error) {
    stop();
    throw error;
  }
}

async function startPostgresIfInstalled() {
  try {
    return await startPostgres();
  } catch (error) {
    if (!["ENOENT", "EACCES"].includes(error.cause?.code)) throw error;
    console.error(`old-chats: PostgreSQL is skipped. ${error.message}`);
    return undefined;
  }
}
