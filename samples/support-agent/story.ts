// Plays one refund through the real handlers. The model is scripted, and everything stays on loopback.
import assert from "node:assert/strict";
import { loadConversation } from "converse-tools";
import { dynamoStore } from "converse-tools/dynamodb";
import type { Responder } from "converse-tools/testing";
import { storeKey } from "./approvals.js";
import { createHandlers } from "./handlers.js";
import { ORDER, startLocalAws } from "./local/aws.js";
import { CUSTOMER, invoke, MANAGER } from "./local/gateway.js";
import { orderBook } from "./orders.js";

process.env.AWS_EC2_METADATA_DISABLED = "true";
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const chat = { customerId: CUSTOMER.sub, conversationId: "lid" };
const approval = { ...chat, decisions: { refund_1: { approved: true } } };
const first = {
  conversationId: "lid",
  promptId: "m1",
  message: "The teapot in order 17 came with a cracked lid.",
};
const second = { conversationId: "lid", promptId: "m2", message: "Any news?" };
let isThrottling = false;

const model: Responder = (_request, index) => {
  const input = { orderId: "17", amountCents: 1500, reason: "Cracked lid" };
  if (index === 0) return [{ toolUse: { name: "get_order", input: { orderId: "17" } } }];
  if (index === 1) return [{ toolUse: { toolUseId: "refund_1", name: "refund_order", input } }];
  return isThrottling ? { error: "ThrottlingException" } : "Yes: $15.00 is on its way back to you.";
};

async function tell(what: string, expected: number, reply: ReturnType<typeof invoke>) {
  const { statusCode, body } = await reply;
  console.log(`${what}\n  ${statusCode} ${JSON.stringify(body)}`);
  assert.equal(statusCode, expected);
}

async function play(aws: Awaited<ReturnType<typeof startLocalAws>>) {
  const before = createHandlers(aws.connect());
  await tell(`The customer: "${first.message}"`, 202, invoke(before.chat, CUSTOMER, first));

  console.log("Hours pass, and a deploy replaces every handler.");
  const services = aws.connect();
  const after = createHandlers(services);
  const click = () => invoke(after.approve, MANAGER, approval);
  await tell("A manager asks what is pending.", 200, invoke(after.pending, MANAGER));

  // The payment is held back for the second click, so that the two overlap in every run of the story.
  let payments = 0;
  services.dynamo.middlewareStack.add((next, { commandName }) => async (request) => {
    if (commandName === "UpdateItemCommand" && ++payments === 1)
      await tell("The manager approves, and clicks again while the refund is being paid.", 409, click());
    return next(request);
  });
  isThrottling = true;
  await tell("The first click pays, but Bedrock throttles the closing message.", 429, click());
  await tell(`The customer, meanwhile: "${second.message}"`, 429, invoke(after.chat, CUSTOMER, second));
  isThrottling = false;
  await tell(
    "Bedrock recovers, and the app sends that message again.",
    200,
    invoke(after.chat, CUSTOMER, second),
  );
  await tell("The manager tries once more.", 200, click());
  await tell("The customer reloads the page.", 200, invoke(after.chat, CUSTOMER, chat));

  const { refundedCents } = await orderBook(services).get(ORDER);
  const store = dynamoStore({ client: services.dynamo, tableName: services.tables.conversations });
  const { messages } = await loadConversation(store, storeKey(chat));
  const blocks = messages.flatMap(({ content }) => content ?? []);
  const kept = blocks.map(({ text, toolUse, toolResult }) => text ?? toolUse?.name ?? toolResult?.status);
  console.log(`\nPayments: ${payments}, of ${refundedCents} cents.\nStored: ${kept.join(" > ")}`);
  assert.deepEqual([payments, refundedCents, kept.length], [1, 1500, 7]);
}

startLocalAws(model)
  .then((aws) => play(aws).finally(aws.close))
  .catch((error: unknown) => {
    console.error(error);
    process.exitCode = 1;
  });
