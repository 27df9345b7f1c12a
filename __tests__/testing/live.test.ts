import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterTest, CLAUDE, endpoint, LLAMA, runScript, thought } from "../support/helpers.js";

const ACCOUNT = "987654321098";
const ARN = `arn:aws:bedrock:us-east-1:${ACCOUNT}:inference-profile/${CLAUDE}`;

const live = (args, env = {}) =>
  runScript("scripts/live/index.ts", { args, env, isBundled: true }).catch((failure) => failure);
const against = async (script) => ({ AWS_ENDPOINT_URL_BEDROCK_RUNTIME: (await endpoint(script)).url });

function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), "live-"));
  afterTest(() => rmSync(folder, { recursive: true }));
  return folder;
}

function recordedIn(folder) {
  const files = readdirSync(folder).map((file) => readFileSync(join(folder, file), "utf8"));
  const streams = files.flatMap((file) =>
    JSON.parse(file).exchanges.flatMap((it) => it.eventStreamBase64 ?? []),
  );
  return [...files, ...streams.map(atob)].join("\n");
}

test("a local run says that it is local, and what it may spend, before its verdicts", async () => {
  const { stdout } = await live([CLAUDE, "--local"]);
  expect(stdout).toMatch(/^.*against the local endpoint.*\n.*100000 tokens.*\n(agrees .*\n){14}Spent/);
});

test("what the table rules out is reported as adapted", async () => {
  expect((await live([LLAMA, "--local"])).stdout).toContain("adapted  caching (cache: false)");
});

test("a summary that loses the fact is reported", async () => {
  const { stdout } = await live([CLAUDE], await against(() => "Hello."));
  expect(stdout).toMatch(/unclear {2}a fact from a summary\n +Nothing was refused/);
});

test("its recording replays", async () => {
  const folder = newFolder();
  await live([ARN, "--local", "--record", folder]);
  const { stdout } = await runScript("scripts/replay/index.ts", { args: [folder] });
  expect(stdout).toMatch(/converse: 24 passed, 0 failed\nconverse-stream: 2 passed, 0 failed/);
});

test("a refusal of what the table allows is a difference, in Bedrock's words", async () => {
  const error = { name: "ValidationException", message: "No streams here." };
  const env = await against(({ operation }) => (operation === "converse" ? "Hello." : { error }));
  expect((await live([CLAUDE], env)).stdout).toMatch(/differs {2}streaming .*\n +refused: No streams here/);
});

test("a recording has no account id and no signature, in replies or in streams", async () => {
  const folder = newFolder();
  const trace = { promptRouter: { invokedModelId: ARN } };
  const env = await against(() => ({ content: [thought("Hm.", "b3BhcXVl"), { text: "Hello." }], trace }));
  await live([ARN, "--record", folder], env);
  expect(recordedIn(folder)).toContain("messageStop");
  expect(recordedIn(folder)).not.toMatch(new RegExp(`${ACCOUNT}|b3BhcXVl`));
});

test("an access error that quotes a credential is recorded without it", async () => {
  const folder = newFolder();
  const error = { name: "InvalidSignatureException", status: 403, message: "x-amz-security-token:made-up" };
  await live([CLAUDE, "--record", folder], await against(() => ({ error })));
  expect(recordedIn(folder)).toContain('"message": "Access was denied."');
});
