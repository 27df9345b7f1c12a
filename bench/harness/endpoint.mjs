import { fork } from "node:child_process";
import { once } from "node:events";
import { devNull } from "node:os";
import { join } from "node:path";
import { makeCertificate } from "./certificate.mjs";
import { BENCH } from "./paths.mjs";

/** Starts the endpoint in a process of its own, which ends when this one does. */
export async function startEndpoint() {
  const { key, cert, certFile, remove } = makeCertificate();
  const server = fork(join(BENCH, "endpoint/server.mjs"), { env: {} });

  async function ask(message) {
    server.send(message);
    const [answer] = await once(server, "message", { signal: AbortSignal.timeout(30_000) });
    return answer;
  }

  const { port } = await ask({ key, cert });
  return {
    env: clientEnvironment(`https://127.0.0.1:${port}`, certFile),
    connections: async () => (await ask({})).connections,
    /** Gives what `run` gives, with the count of its requests that the quota throttled. */
    async underQuota(quota, run) {
      await ask({ quota });
      try {
        return { ...(await run()), throttled: (await ask({})).throttled };
      } finally {
        await ask({});
      }
    },
    stop() {
      server.kill();
      remove();
    },
  };
}

/** A contestant's whole environment. It inherits nothing: no real credentials, proxy, tracing or Node flags. */
function clientEnvironment(url, certFile) {
  return {
    AWS_ENDPOINT_URL: url,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "fake-key-id",
    AWS_SECRET_ACCESS_KEY: "fake-secret",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    NODE_EXTRA_CA_CERTS: certFile,
  };
}
