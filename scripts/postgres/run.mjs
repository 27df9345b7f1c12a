// Runs a command with TEST_POSTGRES_URL set to a server of its own, and stops the server when the command ends.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { startPostgres } from "./server.mjs";

const [command, ...args] = process.argv.slice(2);
if (!command) {
  console.error("Usage: [POSTGRES_BIN=DIR] node scripts/postgres/run.mjs COMMAND [ARGUMENT...]");
  process.exit(2);
}

// A signal ends the command and not this process, which has yet to stop the server.
const interrupted = new AbortController();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupted.abort());

const { url, stop } = await startPostgres();
try {
  const env = { ...process.env, TEST_POSTGRES_URL: url };
  const [code] = await once(
    spawn(command, args, { env, stdio: "inherit", signal: interrupted.signal }),
    "exit",
  );
  process.exitCode = code ?? 1;
} catch (error) {
  if (!interrupted.signal.aborted) throw error;
  process.exitCode = 1;
} finally {
  await stop();
}
