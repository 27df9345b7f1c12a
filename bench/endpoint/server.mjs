// The endpoint's process. Its parent sends the certificate, then asks for its counts, or starts and ends
// a quota.
import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { startQuota, THROTTLED } from "../quota/quota.mjs";
import { respond } from "./respond.mjs";

process.on("disconnect", () => process.exit());
const [{ key, cert }] = await once(process, "message");

let quota;

const server = createSecureServer({ key, cert, allowHTTP1: true, noDelay: true }, (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const bytes = Buffer.concat(chunks);
    const send = ({ status, headers, body }) => response.writeHead(status, headers).end(body);
    if (quota && !quota.admits()) return send(THROTTLED);
    const reply = respond(request, bytes.toString("latin1"));
    if (quota) setTimeout(send, quota.replyMs, reply);
    else send(reply);
  });
});
// A connection must not close because its client was busy for a few seconds.
server.keepAliveTimeout = 120_000;

let connections = 0;
server.on("connection", () => connections++);
process.on("message", ({ quota: terms }) => {
  process.send({ connections, throttled: quota?.throttled });
  quota = terms && startQuota(terms);
});

server.listen(0, "127.0.0.1", () => process.send({ port: server.address().port }));
