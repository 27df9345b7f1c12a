import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { request, type IncomingMessage } from "node:http";
import { test } from "node:test";
import { stopRun } from "converse-tools";
import { postgresStore } from "converse-tools/postgres";
import { chatOf } from "../server/agent.js";
import type { RefundCase } from "../server/api-types.js";
import { startShop } from "./start-shop.js";

const JSON_TYPE = { "content-type": "application/json" };
const question = (text: string) => ({ id: randomUUID(), role: "user", parts: [{ type: "text", text }] });

async function post(url: string, body: object) {
  const response = await fetch(url, { method: "POST", headers: JSON_TYPE, body: JSON.stringify(body) });
  return { status: response.status, text: await response.text() };
}

for (const [what, status, headers] of [
  ["from another site", 403, { origin: "http://shop.example" }],
  ["under another host's name", 403, { host: "shop.example" }],
  ["from a form", 415, { "content-type": "text/plain" }],
  ["of no stated length", 411, { "transfer-encoding": "chunked" }],
  ["that is too large", 413, { "content-length": "9000000" }],
  ["with no chat id", 400, {}],
] as const) {
  test(`a post ${what} gets a ${status}`, async (t) => {
    const { url } = await startShop(t);
    const sent = request(`${url}/api/chat`, { method: "POST", headers: { ...JSON_TYPE, ...headers } }).end(
      "{}",
    );
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    response.destroy();
    assert.equal(response.statusCode, status);
  });
}

test("small refunds cannot add up to a large one", async (t) => {
  const { shop, order } = await startShop(t);
  const key = { customerId: "customer-1", orderId: "17" };
  await shop.refund(key, { amountCents: 600, idempotencyKey: "a", byManager: false });
  await assert.rejects(
    () => shop.refund(key, { amountCents: 600, idempotencyKey: "b", byManager: false }),
    /manager/,
  );
  assert.equal((await order("17")).refundedCents, 600);
});

test("a day that the page did not offer is not booked", async (t) => {
  const { url, order } = await startShop(t);
  const chat = { id: randomUUID(), trigger: "submit-message" };
  await post(`${url}/api/chat`, { ...chat, messages: [question("Deliver order 18")] });
  const stored = await fetch(`${url}/api/chat/${chat.id}`);
  const { messages } = (await stored.json()) as { messages: { id: string; parts: object[] }[] };
  const answer = messages.at(-1)!;
  Object.assign(answer.parts.at(-1)!, { state: "output-available", output: { date: "2001-01-01" } });

  const { text } = await post(`${url}/api/chat`, { ...chat, messages, messageId: answer.id });
  assert.match(text, /"errorText":"failed"/);
  assert.equal((await order("18")).deliveryDate, null);
});

test("a manager cannot pay more than is left, or pay twice", async (t) => {
  const { url, order } = await startShop(t);
  const messages = [question("Refund order 17")];
  await post(`${url}/api/chat`, { id: randomUUID(), trigger: "submit-message", messages });
  const [refund] = (await (await fetch(`${url}/api/refunds`)).json()) as RefundCase[];
  const approve = async (amountCents: number) =>
    (await post(`${url}/api/refunds/${refund!.id}`, { approved: true, amountCents })).status;

  assert.equal(await approve(4201), 400);
  assert.deepEqual((await Promise.all([approve(2000), approve(2000)])).sort(), [200, 409]);
  assert.equal((await order("17")).refundedCents, 2000);
});

test("a refund that was approved, but stopped before it began, is still paid once", async (t) => {
  const { url, order, database } = await startShop(t);
  const id = randomUUID();
  await post(`${url}/api/chat`, { id, messages: [question("Refund order 17")] });

  // The stop lands just after the entry that holds the manager's decision.
  const query = database.query.bind(database);
  const spy = t.mock.method(database, "query", async (text: string, values?: unknown[]) => {
    const result = await query(text, values);
    if (/INSERT INTO "log"/.test(text)) {
      spy.mock.restore();
      await stopRun(postgresStore(database), chatOf("customer-1", id).conversationId);
    }
    return result;
  });
  const { text } = await post(`${url}/api/refunds/1`, { approved: true, amountCents: 2000 });
  assert.match(text, /"status":"approved"/);

  const [refund] = (await (await fetch(`${url}/api/refunds`)).json()) as RefundCase[];
  assert.deepEqual(refund?.outcome, { status: "paid", paidCents: 2000 });
  assert.equal((await order("17")).refundedCents, 2000);
});
