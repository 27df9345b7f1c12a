import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { createToolbox, runConversation, streamConversation } from "converse-tools";
import { startLocalBedrock } from "converse-tools/testing";

export const CLAUDE = "us.anthropic.claude-sonnet-4-6";
export const NEWEST_CLAUDE = "us.anthropic.claude-sonnet-5-5";
export const NOVA = "us.amazon.nova-2-lite-v1:0";
export const LLAMA = "us.meta.llama4-maverick-17b-instruct-v1:0";
export const ROOT = join(__dirname, "../..");

/** For a test that needs megabytes or hundreds of turns to show anything. CI runs these. */
export const largeTest = process.env.LARGE_TESTS ? test : test.skip;

const cleanups = [];
export const afterTest = (cleanup) => cleanups.push(cleanup);
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

/** A local endpoint that is closed after the test, with the options that reach it. */
export async function endpoint(script, endpointOptions?) {
  const bedrock = await startLocalBedrock(script, endpointOptions);
  afterTest(() => bedrock.close());
  return Object.assign(bedrock, {
    options: { client: bedrock.client, modelId: CLAUDE, retry: { baseDelayMs: 1 } },
    refusals: () => bedrock.requests.flatMap(({ refusal }) => refusal ?? []),
  });
}

/** `streamConversation`, drained to its result. */
export async function streamed(options) {
  for await (const event of streamConversation(options)) if (event.type === "end") return event.result;
  throw new Error("The stream had no end event.");
}

export const BOTH_FORMS = [
  ["runConversation", runConversation],
  ["streamConversation", streamed],
];

/** Runs a script with these options, and gives what happened: `result` or `error`, the events and the requests. */
export async function play(run, script, options = {}, endpointOptions?) {
  const bedrock = await endpoint(script, endpointOptions);
  const events = [];
  const outcome = await run({
    ...bedrock.options,
    prompt: "Hi.",
    onEvent: (event) => events.push(event),
    ...options,
  }).then(
    (result) => ({ result, messages: result.messages }),
    (error) => ({ error, messages: error.messages }),
  );
  const eventsOf = (type) => events.filter((event) => event.type === type);
  return { ...outcome, events, eventsOf, requests: bedrock.requests, refusals: bedrock.refusals() };
}

/** The history, with a prompt if it ends in an answer, is accepted as it is: no repair or adaptation comes between. */
export async function expectSendable(messages, modelId = CLAUDE) {
  const { client } = await endpoint(["Accepted."]);
  const next = messages.at(-1)?.role === "user" ? messages : [...messages, user("Go on.")];
  const { toolConfig } = createToolbox([tool("any")]);
  const reply = await client.send(new ConverseCommand({ modelId, messages: next, toolConfig }));
  expect(reply.stopReason).toBe("end_turn");
}

export const tool = (name, run = () => "ok", rest = {}) => ({
  name,
  inputSchema: { type: "object" },
  run: jest.fn(run),
  ...rest,
});
export const call = (toolUseId, name, input = {}) => ({ toolUse: { toolUseId, name, input } });
export const result = (toolUseId, text, status = "success") => ({
  toolResult: { toolUseId, content: [{ text }], status },
});
const toBlocks = (blocks) => blocks.map((block) => (typeof block === "string" ? { text: block } : block));
export const user = (...blocks) => ({ role: "user", content: toBlocks(blocks) });
export const assistant = (...blocks) => ({ role: "assistant", content: toBlocks(blocks) });
export const image = (size = 3) => ({
  image: { format: "png", source: { bytes: new Uint8Array(size).fill(7) } },
});
export const document = (name, format = "pdf") => ({
  document: { name, format, source: { bytes: Uint8Array.of(1, 2) } },
});
export const thought = (text, signature?) => ({
  reasoningContent: { reasoningText: { text, ...(signature && { signature }) } },
});

export const blocksIn = (messages) => messages.flatMap(({ content }) => content);
export const resultsIn = (messages) => blocksIn(messages).flatMap(({ toolResult }) => toolResult ?? []);
export const callsIn = (messages) => blocksIn(messages).flatMap(({ toolUse }) => toolUse ?? []);
export const said = (toolResult) => toolResult.content.map(({ text }) => text).join("");

export const never = () => new Promise(() => {});
export const delay = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function until(holds) {
  while (!(await holds())) await delay(5);
}

export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

let arns = 0;
/** What a refusal teaches is kept by model id, so each test takes an id of its own. */
export const opaqueArn = () =>
  `arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/test${++arns}`;

/** Node's arguments for running a TypeScript file of this project from any folder. */
export const nodeArgs = (file) => ["--import", pathToFileURL(require.resolve("tsx")).href, join(ROOT, file)];
export const childEnv = (env = {}) => ({
  ...process.env,
  TSX_TSCONFIG_PATH: join(ROOT, "tsconfig.json"),
  ...env,
});

const bundles = new Map();
afterAll(() => bundles.forEach((bundle) => rmSync(join(bundle, ".."), { recursive: true })));

/** A script as one file, which starts several times as fast as under tsx. It is built once for a test file. */
export function bundleOf(file) {
  if (!bundles.has(file)) {
    const bundle = join(mkdtempSync(join(tmpdir(), "script-")), "script.cjs");
    const flags = ["--bundle", "--platform=node", "--log-level=error", `--outfile=${bundle}`];
    execFileSync(join(ROOT, "node_modules/.bin/esbuild"), [file, ...flags], { cwd: ROOT });
    bundles.set(file, bundle);
  }
  return bundles.get(file);
}

/** The tests' own scripts run from a bundle, and the others as a user runs them. */
export function runScript(
  file,
  { args = [], env = {}, cwd = __dirname, isBundled = file.startsWith("__tests__/") } = {},
) {
  return promisify(execFile)(
    process.execPath,
    [...(isBundled ? [bundleOf(file)] : nodeArgs(file)), ...args],
    {
      cwd,
      env: childEnv(env),
      timeout: 50_000,
    },
  );
}
