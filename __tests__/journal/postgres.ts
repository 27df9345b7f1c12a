import { once } from "node:events";
import { MessageChannel, Worker } from "node:worker_threads";

// PGlite loads its parts with import(), which jest's sandbox lacks and a worker has.
const SERVER = `
  const { parentPort, workerData } = require("node:worker_threads");
  const db = new (require(workerData).PGlite)();
  parentPort.on("message", ({ text, values, port }) =>
    db.query(text, values).then(
      ({ rows }) => port.postMessage({ rows }),
      ({ message }) => port.postMessage({ failure: message }),
    ),
  );
`;

/** An empty PostgreSQL in memory, with the `query` of a `pg` pool. */
export function startPostgres() {
  const worker = new Worker(SERVER, { eval: true, workerData: require.resolve("@electric-sql/pglite") });
  async function query(text, values = []) {
    const { port1, port2 } = new MessageChannel();
    worker.postMessage({ text, values, port: port2 }, [port2]);
    const [{ rows, failure }] = await once(port1, "message");
    port1.close();
    if (failure) throw new Error(failure);
    return { rows };
  }
  return { query, close: () => worker.terminate() };
}
