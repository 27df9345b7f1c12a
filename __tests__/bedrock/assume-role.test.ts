import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Agent, createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { NodeHttp2Handler } from "@smithy/node-http-handler";
import { createClient, runConversation } from "converse-tools";
import { afterTest, BOTH_FORMS, CLAUDE, endpoint } from "../support/helpers.js";

const ROLE = "arn:aws:iam::123456789012:role/agent";
const EXPIRED = { error: { name: "ExpiredTokenException", message: "The security token is expired" } };
const MINUTE = 60_000;

const ask = (client, run = runConversation) =>
  run({ client, modelId: CLAUDE, prompt: "Hi.", retry: { maxAttempts: 3, baseDelayMs: 1 } });
const keyOf = ({ headers }) => /Credential=(\w+)/.exec(headers.authorization)[1];

function setEnv(name, value) {
  const before = process.env[name];
  process.env[name] = value;
  afterTest(() => (before === undefined ? delete process.env[name] : (process.env[name] = before)));
}

const keys = (id) => `aws_access_key_id=${id}\naws_secret_access_key=s`;

function setProfiles(contents) {
  const folder = mkdtempSync(join(tmpdir(), "profiles-"));
  afterTest(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "config"), contents);
  setEnv("AWS_CONFIG_FILE", join(folder, "config"));
  // The SDK warns when it finds keys in the environment beside a profile.
  setEnv("AWS_ACCESS_KEY_ID", "");
}

/** A client whose role comes from a local STS, which gives out the keys ROLE1, ROLE2 and so on. */
async function withRole(script, config = {}) {
  const sts = { requests: [], lifetimeMs: 60 * MINUTE, refuses: false, isDown: false, hangs: false };
  const server = createServer(async (request, response) => {
    const params = Object.fromEntries(new URLSearchParams(await text(request)));
    const count = sts.requests.push({ params, headers: request.headers });
    if (sts.hangs) return server.emit("hang", response);
    if (sts.isDown) return response.writeHead(503).end();
    if (sts.refuses) {
      const error = "<Code>AccessDenied</Code><Message>Not authorized to perform sts:AssumeRole</Message>";
      return response.writeHead(403).end(`<ErrorResponse><Error>${error}</Error></ErrorResponse>`);
    }
    response.end(`<AssumeRoleResponse><AssumeRoleResult><Credentials>
      <AccessKeyId>ROLE${count}</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>role-token</SessionToken>
      <Expiration>${new Date(Date.now() + sts.lifetimeMs).toISOString()}</Expiration>
    </Credentials></AssumeRoleResult></AssumeRoleResponse>`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => server.close().closeAllConnections());
  setEnv("AWS_ENDPOINT_URL_STS", `http://127.0.0.1:${server.address().port}`);

  const bedrock = await endpoint(script);
  const client = createClient({ endpoint: bedrock.url, assumeRole: ROLE, ...config });
  afterTest(() => client.destroy());
  return { client, sts, stsServer: server, bedrock };
}

/** The host that STS would be asked at. The handler sends nothing. */
async function stsHostWith(config) {
  const handle = jest.fn().mockRejectedValue(new Error("Not sent."));
  const client = createClient({ assumeRole: ROLE, requestHandler: { handle }, ...config });
  await expect(client.config.credentials()).rejects.toThrow("Not sent.");
  return handle.mock.calls[0][0].hostname;
}

test.each([
  [ROLE, { RoleArn: ROLE, RoleSessionName: "converse-tools" }],
  [
    { RoleArn: ROLE, ExternalId: "x1", RoleSessionName: "shop" },
    { RoleArn: ROLE, ExternalId: "x1", RoleSessionName: "shop" },
  ],
  [
    { RoleArn: ROLE, SerialNumber: "device", TokenCode: "123456" },
    { RoleArn: ROLE, SerialNumber: "device", TokenCode: "123456" },
  ],
])("STS gets the role's parameters (%#)", async (assumeRole, params) => {
  const { client, sts } = await withRole(["Hello."], { assumeRole });
  await ask(client);
  expect(sts.requests[0].params).toMatchObject({ Action: "AssumeRole", ...params });
});

test.each([
  ["the given credentials", { credentials: { accessKeyId: "BASE", secretAccessKey: "s" } }, "BASE"],
  ["the default chain", {}, "DEFAULT"],
  ["the client's profile", { profile: "shop" }, "SHOP"],
])("the role is assumed with %s", async (_, config, key) => {
  setProfiles(`[default]\n${keys("DEFAULT")}\n[profile shop]\n${keys("SHOP")}`);
  const { client, sts } = await withRole(["Hello."], config);
  await ask(client);
  expect(sts.requests.map(keyOf)).toEqual([key]);
});

test("the role signs the requests, even when there is an API key in the environment", async () => {
  setEnv("AWS_BEARER_TOKEN_BEDROCK", "would-bypass-the-role");
  const { client, bedrock } = await withRole(["Hello."]);
  await ask(client);
  expect(bedrock.requests[0].headers).toMatchObject({
    authorization: expect.stringContaining("Credential=ROLE1/"),
    "x-amz-security-token": "role-token",
  });
});

test("simultaneous and later runs share one call to STS", async () => {
  const { client, sts } = await withRole(() => "Hello.");
  await Promise.all([ask(client), ask(client), ask(client)]);
  await ask(client);
  expect(sts.requests).toHaveLength(1);
});

test.each(BOTH_FORMS)("%s assumes the role again when Bedrock rejects its credentials", async (_, run) => {
  const { client, bedrock } = await withRole([EXPIRED, "Hello."]);
  await ask(client, run);
  expect(bedrock.requests.map(keyOf)).toEqual(["ROLE1", "ROLE2"]);
});

test("runs that are rejected together share one renewal", async () => {
  const { client, sts } = await withRole((request) => (keyOf(request) === "ROLE1" ? EXPIRED : "Hello."));
  await Promise.all(Array.from({ length: 10 }, () => ask(client)));
  expect(sts.requests).toHaveLength(2);
});

test("credentials that are rejected every time end in access_denied", async () => {
  const { client } = await withRole(() => EXPIRED);
  await expect(ask(client)).rejects.toMatchObject({ code: "access_denied" });
});

test("credentials are renewed before they expire", async () => {
  const { client, sts, bedrock } = await withRole(() => "Hello.");
  sts.lifetimeMs = 4 * MINUTE;
  await client.config.credentials();
  sts.lifetimeMs = 60 * MINUTE;
  await ask(client);
  expect(bedrock.requests.map(keyOf)).toEqual(["ROLE2"]);
});

test("credentials that still work outlive a failed renewal", async () => {
  const { client, sts, bedrock } = await withRole(() => "Hello.");
  sts.lifetimeMs = 4 * MINUTE;
  await client.config.credentials();
  sts.refuses = true;
  await ask(client);
  expect(bedrock.requests.map(keyOf)).toEqual(["ROLE1"]);
});

test("after an outage of STS, the next run gets new credentials, and nothing is printed", async () => {
  const warn = jest.spyOn(console, "warn");
  afterTest(() => warn.mockRestore());
  const { client, sts, bedrock } = await withRole(["Hello."]);
  sts.lifetimeMs = 0;
  await client.config.credentials();
  sts.isDown = true;
  await expect(client.config.credentials()).rejects.toThrow();

  sts.isDown = false;
  sts.lifetimeMs = 60 * MINUTE;
  await ask(client);
  expect(bedrock.requests.map(keyOf)).toEqual([`ROLE${sts.requests.length}`]);
  expect(warn).not.toHaveBeenCalled();
});

test("a call to STS that hangs is closed after 30 seconds, and the next run asks again", async () => {
  const limit = new AbortController();
  const realTimeout = AbortSignal.timeout.bind(AbortSignal);
  const timeout = jest
    .spyOn(AbortSignal, "timeout")
    .mockImplementation((ms) => (ms === 30_000 ? limit.signal : realTimeout(ms)));
  afterTest(() => timeout.mockRestore());
  const { client, sts, stsServer } = await withRole(["Hello."]);
  sts.hangs = true;
  const failure = client.config.credentials().catch((error) => error);
  const [response] = await once(stsServer, "hang");

  limit.abort();
  await once(response, "close");
  expect(await failure).toMatchObject({ name: "AbortError" });

  timeout.mockRestore();
  sts.hangs = false;
  expect((await ask(client)).text).toBe("Hello.");
}, 10_000);

test("the call to STS goes through the client's agent", async () => {
  const httpAgent = new Agent();
  const connect = jest.spyOn(httpAgent, "createConnection");
  const { client, stsServer } = await withRole([], { requestHandler: { httpAgent } });
  await client.config.credentials();
  expect(connect.mock.calls.map(([{ port }]) => port)).toEqual([stsServer.address().port]);
});

test("a role that may not be assumed is reported with the IAM action", async () => {
  const { client, sts } = await withRole(["Hello."]);
  sts.refuses = true;
  await expect(ask(client)).rejects.toThrow(/Allow the IAM action sts:AssumeRole/);
});

test("a client that speaks HTTP/2 can assume a role", async () => {
  const { client } = await withRole(["Hello."], { requestHandler: new NodeHttp2Handler() });
  expect((await ask(client)).text).toBe("Hello.");
});

test.each([
  [{ region: "eu-west-1" }, "sts.eu-west-1.amazonaws.com"],
  [{ region: "us-west-2", useFipsEndpoint: true }, "sts-fips.us-west-2.amazonaws.com"],
  [{ region: "us-west-2", useDualstackEndpoint: true }, "sts.us-west-2.api.aws"],
  [{ region: "us-west-2", profile: "fips" }, "sts-fips.us-west-2.amazonaws.com"],
  [{ region: "us-west-2", endpoint: "http://127.0.0.1:1" }, "sts.us-west-2.amazonaws.com"],
])("with %j, STS is addressed as %s", async (config, host) => {
  setProfiles(`[default]\n${keys("DEFAULT")}\n[profile fips]\n${keys("FIPS")}\nuse_fips_endpoint=true`);
  expect(await stsHostWith(config)).toBe(host);
});
