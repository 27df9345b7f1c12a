// A throwaway PostgreSQL server on a free loopback port, for tests and the benchmark.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, openSync, closeSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const HOST = "127.0.0.1";
const START_MS = 60_000;
const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;

/**
 * Gives `{ url, stop }`. The programs come from the folder `bin`, or else from the PATH.
 * PostgreSQL refuses to run as root, so root runs it as `nobody`, who must be able to reach them.
 */
export async function startPostgres({ bin = process.env.POSTGRES_BIN } = {}) {
  const program = (name) => (bin ? resolve(bin, name) : name);
  // Root's own TMPDIR may be closed to others.
  const folder = mkdtempSync(join(isRoot ? "/tmp" : tmpdir(), "postgres-"));
  const asOwner = { cwd: folder, ...(isRoot && { uid: NOBODY, gid: NOBODY }) };
  const password = randomUUID();
  let server;
  const isRunning = () => server?.exitCode === null && server.signalCode === null;

  function createCluster() {
    if (isRoot) chownSync(folder, NOBODY, NOBODY);
    writeFileSync(join(folder, "password"), password);
    if (isRoot) chownSync(join(folder, "password"), NOBODY, NOBODY);
    const signIn = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256"];
    const options = ["--pgdata=data", "--encoding=UTF8", "--locale=C", "--no-sync"];
    execFileSync(program("initdb"), [...signIn, ...options], asOwner);
  }

  async function launch(port) {
    const settings = [`listen_addresses=${HOST}`, `port=${port}`, "unix_socket_directories=", "fsync=off"];
    const args = ["-D", "data", ...settings.flatMap((setting) => ["-c", setting])];
    const logFile = join(folder, "log");
    const log = openSync(logFile, "w");
    server = spawn(program("postgres"), args, { ...asOwner, stdio: ["ignore", log, log] });
    closeSync(log);
    await once(server, "spawn");

    const giveUpAt = Date.now() + START_MS;
    while (spawnSync(program("pg_isready"), ["-h", HOST, "-p", `${port}`, "-U", "postgres"]).status !== 0) {
      if (!isRunning() || Date.now() > giveUpAt) {
        throw new Error(`PostgreSQL did not start.\n${readFileSync(logFile, "utf8")}`);
      }
      await sleep(50);
    }
  }

  async function stop() {
    // SIGINT is the shutdown that does not wait for clients.
    if (isRunning() && server.kill("SIGINT")) await once(server, "exit");
    rmSync(folder, { recursive: true, force: true });
  }

  try {
    createCluster();
    const port = await freePort();
    await launch(port);
    return { url: `postgres://postgres:${password}@${HOST}:${port}/postgres`, stop };
  } catch (error) {
    await stop();
    if (error.code !== "ENOENT" && error.code !== "EACCES") throw error;
    throw new Error("Set POSTGRES_BIN to a folder with initdb that every user can read.", { cause: error });
  }
}

async function freePort() {
  const listener = createServer().listen(0, HOST);
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}
