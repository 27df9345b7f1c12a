import { spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { ScanCommand } from "@aws-sdk/client-dynamodb";
import { LocalDurableTestRunner, WaitingOperationStatus } from "@aws/durable-execution-sdk-js-testing";
import { loadConversation } from "converse-tools";
import { dynamoStore } from "converse-tools/dynamodb";
import { createParser } from "eventsource-parser";
import { createDurableHandler } from "../../samples/support-agent/durable.js";
import { createHandlers } from "../../samples/support-agent/handlers.js";
import { ORDER, startLocalAws } from "../../samples/support-agent/local/aws.js";
import { CUSTOMER, invoke, lambdaContext, MANAGER } from "../../samples/support-agent/local/gateway.js";
import { orderBook } from "../../samples/support-agent/orders.js";
import { createService } from "../../samples/support-agent/service.js";
import { createStreamHandler } from "../../samples/support-agent/stream-handler.js";
import { bearerTokens } from "../../samples/support-agent/tokens.js";
import {
  afterTest,
  assistant,
  call,
  childEnv,
  delay,
  gate,
  nodeArgs,
  resultsIn,
  ROOT,
  runScript,
  said,
  user,
} from "../support/helpers.js";

const STRANGER = { sub: "customer-2" };
const HELLO = { conversationId: "c1", message: "Hello." };
const GO_ON = { conversationId: "c1" };
const lookUp = [call("g1", "get_order", { orderId: "17" })];
const refund = (amountCents = 1500, id = "r1") => [
  call(id, "refund_order", { orderId: "17", amountCents, reason: "Cracked" }),
];
const decide = (decision = { approved: true }, rest = {}) => ({
  customerId: CUSTOMER.sub,
  conversationId: "c1",
  decisions: { r1: decision },
  ...rest,
});

async function shop(script) {
  const aws = await startLocalAws(script);
  afterTest(aws.close);
  const logged = [];
  const services = aws.connect((error) => logged.push(error));
  const { dynamo, tables } = services;
  const handlers = createHandlers(services);
  const store = dynamoStore({ client: aws.connect().dynamo, tableName: tables.conversations });
  const { requests } = aws.bedrock;
  return {
    aws,
    services,
    handlers,
    logged,
    requests,
    chat: (body = HELLO, claims = CUSTOMER, lambda?) => invoke(handlers.chat, claims, body, lambda),
    approve: (body = decide(), claims = MANAGER) => invoke(handlers.approve, claims, body),
    pending: async () => (await invoke(handlers.pending, MANAGER)).body.pending,
    refunded: async () => (await orderBook(services).get(ORDER)).refundedCents,
    rows: async () => (await dynamo.send(new ScanCommand({ TableName: tables.approvals }))).Items,
    history: async () => (await loadConversation(store, `${CUSTOMER.sub}#c1`)).messages,
    lastResult: () => said(resultsIn(requests.at(-1).messages).at(-1)),
    /** Runs `hook` before each such DynamoDB command of the handlers is sent. */
    before: (command, hook) =>
      dynamo.middlewareStack.add((next, { commandName }) => async (request) => {
        if (commandName === command) await hook();
        return next(request);
      }),
  };
}

function eventsIn(body) {
  const events = [];
  createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) }).feed(body);
  return events;
}

test("the story pays the refund once and keeps every message", async () => {
  const { stdout, stderr } = await runScript("samples/support-agent/story.ts", {
    env: { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined, AWS_REGION: undefined },
  });
  expect(stdout.match(/(?<=^ {2})\d{3}/gm).join(" ")).toBe("202 200 409 429 429 200 200 200");
  expect(stdout).toContain("Payments: 1, of 1500 cents.");
  expect(stdout).toMatch(/cracked lid\. > get_order > success > refund_order > success > Any news\? > Yes/);
  expect(stderr).toBe("");
});

describe("the agent", () => {
  test("looks up the caller's order, with maxTokens set and the caller's id kept from the model", async () => {
    const { chat, requests, lastResult } = await shop([lookUp, "A teapot."]);
    expect(await chat()).toEqual({ statusCode: 200, body: { status: "done", text: "A teapot." } });
    expect(JSON.parse(lastResult())).toMatchObject({ item: "Teapot", totalCents: 4200 });
    expect(requests.map(({ inferenceConfig }) => inferenceConfig.maxTokens)).toEqual([1024, 1024]);
    expect(JSON.stringify(requests)).not.toContain(CUSTOMER.sub);
  });

  test("neither shows nor refunds another customer's order, even with approval", async () => {
    const { chat, approve, lastResult, refunded } = await shop([lookUp, refund(), "Sorry."]);
    await chat({ ...HELLO, customerId: CUSTOMER.sub }, STRANGER);
    expect(lastResult()).toBe("Error: This customer has no order 17.");
    const { body } = await approve(decide(undefined, { customerId: STRANGER.sub }));
    expect(body.results).toEqual([{ toolUseId: "r1", status: "error" }]);
    expect(await refunded()).toBe(0);
  });

  test("does not refund more than the order, even with approval", async () => {
    const { chat, approve, lastResult, refunded } = await shop([refund(4201), "Sorry."]);
    await chat();
    await approve();
    expect(lastResult()).toContain("more than is left to refund");
    expect(await refunded()).toBe(0);
  });

  test("pays once for a key, and simultaneous refunds stay within the total", async () => {
    const { services, refunded } = await shop([]);
    const orders = orderBook(services);
    await Promise.all([1, 2, 3].map(() => orders.refund(ORDER, 1000, "same")));
    expect(await refunded()).toBe(1000);
    await Promise.allSettled(["a", "b", "c"].map((key) => orders.refund(ORDER, 1600, key)));
    expect(await refunded()).toBe(4200);
  });

  test("pays both of two conversations whose calls have the same id", async () => {
    const { chat, approve, refunded } = await shop([refund(), "Paid.", refund(), "Paid."]);
    for (const conversationId of ["c1", "c2"]) {
      await chat({ ...HELLO, conversationId });
      await approve(decide(undefined, { conversationId }));
    }
    expect(await refunded()).toBe(3000);
  });

  test("keeps the order system's own errors from the model, and logs them", async () => {
    const { chat, services, lastResult, logged } = await shop([lookUp, "Sorry."]);
    services.tables.orders = "missing";
    await chat();
    expect(lastResult()).toMatch(/^Error: The order system failed/);
    expect(logged).toMatchObject([{ name: "ResourceNotFoundException" }]);
  });
});

describe("the chat handler", () => {
  test("gives two customers with one conversationId two conversations", async () => {
    const { chat, requests } = await shop(["One.", "Two."]);
    await chat();
    await chat({ ...HELLO, message: "Mine." }, STRANGER);
    expect(requests[1].messages).toEqual([user("Mine.")]);
  });

  test("answers a promptId that is sent again without asking the model again", async () => {
    const { chat } = await shop(["One.", "Two."]);
    await chat({ ...HELLO, promptId: "m1" });
    expect((await chat({ ...HELLO, promptId: "m1" })).body.text).toBe("One.");
  });

  test("takes the same text under a new promptId as a new message", async () => {
    const { chat } = await shop(["One.", "Two."]);
    await chat({ ...HELLO, promptId: "m1" });
    expect((await chat({ ...HELLO, promptId: "m2" })).body.text).toBe("Two.");
  });

  test("reads the answer that followed an approval", async () => {
    const { chat, approve } = await shop([refund(), "Paid."]);
    await chat();
    await approve();
    expect(await chat(GO_ON)).toEqual({ statusCode: 200, body: { status: "answered", text: "Paid." } });
  });

  test("lets no one in without verified claims", async () => {
    const { handlers } = await shop([]);
    const event = { requestContext: {}, headers: { sub: CUSTOMER.sub }, body: JSON.stringify(HELLO) };
    expect((await handlers.chat(event, lambdaContext())).statusCode).toBe(401);
  });

  test.each([
    ["bad JSON", "{"],
    ["no body", undefined],
    ["null", "null"],
    ["a blank message", JSON.stringify({ ...HELLO, message: " " })],
    ["content blocks", JSON.stringify({ ...HELLO, message: [{ text: "Hi." }] })],
    ["a separator in the id", JSON.stringify({ ...HELLO, conversationId: "a#b" })],
    ["no message for a new conversation", JSON.stringify(GO_ON)],
  ])("answers %s with 400", async (_, body) => {
    const { handlers, requests } = await shop([]);
    const event = { requestContext: { authorizer: { jwt: { claims: CUSTOMER } } }, body };
    expect((await handlers.chat(event, lambdaContext())).statusCode).toBe(400);
    expect(requests).toEqual([]);
  });

  test("reads a body in base64", async () => {
    const { handlers } = await shop(["Hi."]);
    const requestContext = { authorizer: { jwt: { claims: CUSTOMER } } };
    const event = { requestContext, body: btoa(JSON.stringify(HELLO)), isBase64Encoded: true };
    expect((await handlers.chat(event, lambdaContext())).statusCode).toBe(200);
  });

  test.each([
    ["AccessDeniedException", 500, "access_denied"],
    ["ServiceUnavailableException", 503, "unavailable"],
  ])("answers %s with %i and a code alone, and logs the rest", async (name, statusCode, error) => {
    const { chat, logged } = await shop(() => ({ error: { name, message: "private detail" } }));
    expect(await chat()).toEqual({ statusCode, body: { error } });
    expect(logged[0].message).toContain("private detail");
  });

  test("does not pass off a cut reply as an answer", async () => {
    const { chat } = await shop([{ content: "Half an", stopReason: "max_tokens" }]);
    expect(await chat()).toEqual({ statusCode: 502, body: { status: "max_tokens" } });
  });

  test("returns at Lambda's deadline when the model never answers, and goes on next time", async () => {
    let isSilent = true;
    const { chat, history } = await shop(() => (isSilent ? { stallMs: Infinity } : "Hi."));
    const reply = await chat(HELLO, CUSTOMER, lambdaContext(4000));
    expect(reply).toEqual({ statusCode: 504, body: { status: "deadline" } });
    isSilent = false;
    await chat(GO_ON);
    expect(await history()).toEqual([user("Hello."), assistant("Hi.")]);
  });
});

describe("the approval handlers", () => {
  test.each([
    ["a customer", STRANGER],
    ["a group with a similar name", { sub: "x", "cognito:groups": "[ex-managers managers2]" }],
  ])("are closed to %s", async (_, claims) => {
    const { chat, approve, handlers, refunded } = await shop([refund()]);
    await chat();
    expect((await invoke(handlers.pending, claims)).statusCode).toBe(403);
    expect((await approve(decide(), claims)).statusCode).toBe(403);
    expect(await refunded()).toBe(0);
  });

  test("do not let a manager approve their own refund", async () => {
    const { chat, approve } = await shop([refund()]);
    await chat();
    expect((await approve(decide(), { ...MANAGER, ...CUSTOMER })).statusCode).toBe(403);
  });

  test("cannot be reached by putting decisions in a chat", async () => {
    const { chat, refunded } = await shop([refund()]);
    await chat();
    expect((await chat(decide())).statusCode).toBe(202);
    expect(await refunded()).toBe(0);
  });

  test("list a call until it is decided, and then forget it", async () => {
    const { chat, approve, pending, rows } = await shop([refund(), "Paid."]);
    await chat();
    expect(await pending()).toEqual([{ customerId: CUSTOMER.sub, ...GO_ON, ...refund()[0].toolUse }]);
    await approve();
    expect([await pending(), await rows()]).toEqual([[], []]);
  });

  test("never leave a conversation paused that could not be listed", async () => {
    const { services, history } = await shop([refund()]);
    const { tables } = services;
    const broken = createHandlers({ ...services, tables: { ...tables, approvals: "missing" } });
    expect((await invoke(broken.chat, CUSTOMER, HELLO)).statusCode).toBe(500);
    expect(await history()).toEqual([user("Hello.")]);
  });

  test("pay once for twenty simultaneous clicks", async () => {
    const { chat, approve, before, refunded, history } = await shop((_, index) => (index ? "Ok." : refund()));
    const pay = jest.fn();
    before("UpdateItemCommand", pay);
    await chat();
    const replies = await Promise.all(Array.from({ length: 20 }, () => approve()));
    expect(replies.filter(({ statusCode }) => ![200, 409].includes(statusCode))).toEqual([]);
    expect([pay.mock.calls.length, await refunded()]).toEqual([1, 1500]);
    expect(resultsIn(await history())).toMatchObject([{ status: "success" }]);
  });

  test("make a message that comes during the payment a 409", async () => {
    const { chat, approve, before } = await shop([refund(), "Paid."]);
    let reply;
    before("UpdateItemCommand", async () => (reply = await chat()));
    await chat();
    expect((await approve()).body.results).toEqual([{ toolUseId: "r1", status: "success" }]);
    expect(reply).toEqual({ statusCode: 409, body: { error: "conflict" } });
  });

  test("give the model a refusal's reason", async () => {
    const { chat, approve, lastResult, refunded } = await shop([refund(), "Sorry."]);
    await chat();
    await approve(decide({ approved: false, reason: "Too old" }));
    expect(lastResult()).toContain("Too old");
    expect(await refunded()).toBe(0);
  });

  test("say that nothing was paid when the customer wrote again before the approval", async () => {
    const { chat, approve, pending, refunded } = await shop([refund(), "As you wish."]);
    await chat();
    await chat({ ...HELLO, message: "Never mind." });
    expect(await pending()).toEqual([]);
    expect((await approve()).body).toEqual({
      status: "done",
      results: [{ toolUseId: "r1", status: "error" }],
    });
    expect(await refunded()).toBe(0);
  });

  test("pay a turn of two refunds once both are decided", async () => {
    const { chat, approve, pending, refunded } = await shop([[...refund(), ...refund(100, "r2")], "Paid."]);
    await chat();
    expect(await approve()).toEqual({ statusCode: 202, body: { status: "needs_approval", results: [] } });
    expect(await pending()).toMatchObject([{ toolUseId: "r2" }]);
    await approve(decide(undefined, { decisions: { r2: { approved: true } } }));
    expect(await refunded()).toBe(1600);
  });

  test.each([[{}], [{ other: { approved: true } }], [{ r1: { approved: "yes" } }]])(
    "answer the decisions %j with 400",
    async (decisions) => {
      const { chat, approve } = await shop([refund()]);
      await chat();
      expect((await approve(decide(undefined, { decisions }))).statusCode).toBe(400);
    },
  );
});

describe("the streamed handler", () => {
  // Lambda's runtime provides this global.
  beforeAll(() => {
    globalThis.awslambda = {
      HttpResponseStream: { from: (stream, head) => Object.assign(stream, { head }) },
    };
  });
  afterAll(() => delete globalThis.awslambda);

  function start({ services }, { authorizer = { claims: CUSTOMER }, body = JSON.stringify(HELLO) } = {}) {
    const response = new PassThrough();
    const event = { requestContext: { authorizer }, body };
    return { response, returned: createStreamHandler(services)(event, response, lambdaContext()) };
  }

  async function stream(local, request?) {
    const { response, returned } = start(local, request);
    const [body] = await Promise.all([text(response), returned]);
    return { ...response.head, body };
  }

  test("sends text and tool names, but no tool's input or result", async () => {
    const answer = "Your order is on its way, and should come tomorrow.";
    const { statusCode, headers, body } = await stream(await shop([lookUp, answer]));
    const events = eventsIn(body);
    expect([statusCode, headers["content-type"]]).toEqual([200, "text/event-stream"]);
    expect(events[0]).toEqual({ type: "tool_call", toolUseId: "g1", name: "get_order" });
    expect(events.map(({ delta = "" }) => delta).join("")).toBe(answer);
    expect(events.at(-1)).toEqual({ type: "end", status: "done", text: answer });
    expect(body).not.toMatch(/Teapot|orderId/);
  });

  test("pauses for a refund that the other handlers list and pay", async () => {
    const local = await shop([refund(), "Paid."]);
    expect(eventsIn((await stream(local)).body).at(-1).status).toBe("needs_approval");
    expect(await local.pending()).toHaveLength(1);
    await local.approve();
    expect(await local.refunded()).toBe(1500);
  });

  test("refuses bad JSON and missing claims with a status, before any event", async () => {
    const local = await shop([]);
    expect(await stream(local, { body: "{" })).toMatchObject({
      statusCode: 400,
      body: '{"error":"bad_request"}',
    });
    expect(await stream(local, { authorizer: null })).toMatchObject({ statusCode: 401 });
  });

  test("ends with only the code of a failure", async () => {
    const local = await shop([{ error: "AccessDeniedException" }]);
    expect(eventsIn((await stream(local)).body)).toEqual([{ type: "error", code: "access_denied" }]);
    expect(local.logged).toHaveLength(1);
  });

  test("does not return before the history is saved when the reader leaves", async () => {
    const local = await shop([{ content: "A long answer.", midway: { afterEvents: 2, stallMs: Infinity } }]);
    const [saving, maySave] = [gate(), gate()];
    const { response, returned } = start(local);
    await once(response, "data");
    local.before("PutItemCommand", () => (saving.open(), maySave.opened));
    response.destroy();
    await saving.opened;
    expect(await Promise.race([returned.then(() => "returned"), delay(50)])).toBeUndefined();
    maySave.open();
    await returned;
    expect(await local.history()).toEqual([user("Hello.")]);
  });
});

describe("the HTTP service", () => {
  const SECRET = "a secret that only these tests use";
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

  function bearer(claims, secret = SECRET) {
    const signed = `${encode({ alg: "HS256" })}.${encode({ exp: Date.now() / 1000 + 600, ...claims })}`;
    const signature = createHmac("sha256", secret).update(signed).digest("base64url");
    return { authorization: `Bearer ${signed}.${signature}` };
  }

  async function serve(script) {
    const local = await shop(script);
    const server = createService(local.services, bearerTokens(SECRET)).listen(0, "127.0.0.1");
    await once(server, "listening");
    afterTest(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${server.address().port}`;
    const post = (path, body, headers = bearer(CUSTOMER)) =>
      fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
    return { ...local, url, post };
  }

  test("takes a refund from request to payment", async () => {
    const { url, post, refunded } = await serve([refund(), "Paid."]);
    const headers = bearer({ sub: "manager-1", groups: ["managers"] });
    expect((await post("/chat", HELLO)).status).toBe(202);
    expect((await (await fetch(`${url}/approvals`, { headers })).json()).pending).toHaveLength(1);
    expect((await post("/approvals", decide(), bearer(STRANGER))).status).toBe(403);
    expect((await post("/approvals", decide(), headers)).status).toBe(200);
    expect(await refunded()).toBe(1500);
  });

  test("gives the tools of simultaneous requests each their own user", async () => {
    const { post } = await serve(({ messages }) => resultsIn(messages).map(said).join("") || lookUp);
    const [own, other] = await Promise.all(
      [CUSTOMER, STRANGER].map(async (claims) => (await post("/chat", HELLO, bearer(claims))).text()),
    );
    expect(own).toContain("Teapot");
    expect(other).toContain("no order 17");
  });

  test("streams a chat", async () => {
    const { post } = await serve(["Hi."]);
    const events = eventsIn(await (await post("/chat/stream", HELLO)).text());
    expect(events.at(-1)).toEqual({ type: "end", status: "done", text: "Hi." });
  });

  test.each([
    ["a bare header", { "x-user-id": CUSTOMER.sub }],
    ["another secret", bearer(CUSTOMER, "another")],
    ["an expired token", bearer({ ...CUSTOMER, exp: 1 })],
    ["a token that never expires", bearer({ ...CUSTOMER, exp: undefined })],
    ["an unsigned token", { authorization: `Bearer ${encode({ alg: "none" })}.${encode(CUSTOMER)}.` }],
  ])("answers %s with 401", async (_, headers) => {
    const { post } = await serve([]);
    expect((await post("/chat", HELLO, headers)).status).toBe(401);
  });

  test("refuses a large body, bad JSON and an unknown path", async () => {
    const { url, post, requests } = await serve([]);
    expect((await post("/chat", { ...HELLO, padding: "x".repeat(40_000) })).status).toBe(413);
    const bad = await fetch(`${url}/chat/stream`, { method: "POST", headers: bearer(CUSTOMER), body: "{" });
    expect(bad.status).toBe(400);
    expect((await post("/other", HELLO)).status).toBe(404);
    expect(requests).toEqual([]);
  });

  test("will not start with a weak secret", () => {
    expect(() => bearerTokens("short")).toThrow("at least 32");
  });

  test("starts from its environment on loopback, and exits on SIGTERM", async () => {
    const { aws, services } = await shop(["Hi."]);
    const env = childEnv({
      AWS_ENDPOINT_URL_DYNAMODB: aws.dynamoUrl,
      AWS_ENDPOINT_URL_BEDROCK_RUNTIME: aws.bedrock.url,
      BEDROCK_MODEL_ID: services.modelId,
      CONVERSATIONS_TABLE: services.tables.conversations,
      ORDERS_TABLE: services.tables.orders,
      APPROVALS_TABLE: services.tables.approvals,
      TOKEN_SECRET: SECRET,
      HOST: undefined,
      PORT: "0",
    });
    const child = spawn(process.execPath, nodeArgs("samples/support-agent/serve.ts"), { env });
    afterTest(() => child.kill("SIGKILL"));
    const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(String(await once(child.stdout, "data")));
    const request = { method: "POST", headers: bearer(CUSTOMER), body: JSON.stringify(HELLO) };
    expect(await (await fetch(`${url}/chat`, request)).text()).toContain("Hi.");
    child.kill("SIGTERM");
    expect(await once(child, "exit")).toEqual([0, null]);
  });
});

describe("the durable function", () => {
  beforeAll(() => LocalDurableTestRunner.setupTestEnvironment());
  afterAll(() => LocalDurableTestRunner.teardownTestEnvironment());

  async function untilAsked() {
    const local = await shop([lookUp, refund(), "Closed."]);
    const runner = new LocalDurableTestRunner({ handlerFunction: createDurableHandler(local.services) });
    const execution = runner.run({ payload: { customerId: CUSTOMER.sub, message: "Refund order 17." } });
    const approval = runner.getOperation("approval-2");
    await approval.waitForData(WaitingOperationStatus.SUBMITTED);
    return { ...local, execution, approval };
  }

  test("lists the call with its callback, pays once it is approved, and repeats no model call", async () => {
    const { execution, approval, rows, refunded, requests } = await untilAsked();
    const [row] = await rows();
    expect(row.callbackId.S).toBe(approval.getCallbackDetails().callbackId);
    expect(JSON.parse(row.pending.S)).toMatchObject([refund()[0].toolUse]);
    expect(await refunded()).toBe(0);
    await approval.sendCallbackSuccess(JSON.stringify({ approved: true }));
    expect((await execution).getResult()).toEqual({ status: "done", text: "Closed." });
    expect([await refunded(), requests.length, await rows()]).toEqual([1500, 3, []]);
  });

  test("pays nothing when the manager refuses", async () => {
    const { execution, approval, refunded, lastResult } = await untilAsked();
    await approval.sendCallbackSuccess(JSON.stringify({ approved: false, reason: "Too old" }));
    await execution;
    expect(lastResult()).toContain("Too old");
    expect(await refunded()).toBe(0);
  });
});

test("the bundles export every handler that the template names", async () => {
  const outdir = mkdtempSync(join(tmpdir(), "support-agent-"));
  afterTest(() => rmSync(outdir, { recursive: true }));
  await runScript("samples/support-agent/build.ts", { args: [outdir] });
  const template = readFileSync(join(ROOT, "samples/support-agent/template.yaml"), "utf8");
  const functions = [...template.matchAll(/CodeUri: dist\/(\w+)\s+Handler: index\.(\w+)/g)];
  expect(functions).toHaveLength(5);

  const settings = template.match(/\w+(?:_TABLE|_MODEL_ID)(?=:)/g).map((name) => [name, "set"]);
  const probe = `globalThis.awslambda = { streamifyResponse: (handler) => handler };
    for (const [, folder, name] of ${JSON.stringify(functions)})
      console.log(typeof require("./" + folder + "/index.js")[name]);`;
  const env = childEnv(Object.fromEntries(settings));
  const child = spawn(process.execPath, ["-e", probe], { cwd: outdir, env });
  expect(await text(child.stdout)).toBe("function\n".repeat(5));
});
