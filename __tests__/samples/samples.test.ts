import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getCurrentDatetime } from "../../samples/functions.js";
import { handler } from "../../samples/lambda-handler.js";
import {
  afterTest,
  call,
  childEnv,
  CLAUDE,
  endpoint,
  nodeArgs,
  ROOT,
  runScript,
} from "../support/helpers.js";

const DATE = /\d{4}-\d\d-\d\d/.source;

function folderWithEnv(content) {
  const folder = mkdtempSync(join(tmpdir(), "sample-"));
  afterTest(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, ".env"), content);
  return folder;
}

test.each([
  [
    "own-loop",
    new RegExp(
      `> calculate .*\n< 20\n> calculate .*\n< 60\n> get_current_datetime .*\n< "${DATE}.*\n10 \\+ 10 is 20, and 30 \\+ 30 is 60. It is now ${DATE}`,
    ),
  ],
  ["own-loop-streamed", /< 42\n< "\w+day"\n6 times 7 is 42, and today is \w+day/],
  ["conversation", /Error: .*\/operator[^]*30 \+ 30 is 60\. Today is \w+day/],
  ["messages-api", /10 \+ 10 is 20, and 30 \+ 30 is 60/],
  ["structured-output", /Each pays 28.00 EUR/],
  ["mcp", /It reads: # Tools/],
  [
    "ops-agent",
    /> read_result[^]*disk full on build-7, paged {EMAIL}"\. Free some[^]*fallback[^]*sonnet-4-6: \d+ tokens\n.*nova-micro.*: \d+ tokens/,
  ],
])("%s runs with no account, under a copy of .env.example", async (name, printed) => {
  const { stdout, stderr } = await runScript(`samples/${name}.ts`, {
    cwd: folderWithEnv(readFileSync(join(ROOT, ".env.example"))),
  });
  expect(stdout).toMatch(/^The model is scripted/);
  expect(stdout).toMatch(printed);
  expect(stderr).toBe("");
});

describe("the streamed loop", () => {
  const content = [
    { text: "Two sums." },
    call("a", "calculate", { a: 6, operator: "*", b: 7 }),
    call("b", "calculate", { a: 1, operator: "/", b: 0 }),
  ];
  const runOn = ({ url }) =>
    runScript("samples/own-loop-streamed.ts", {
      args: ["Sums?"],
      cwd: folderWithEnv(`BEDROCK_MODEL_ID=${CLAUDE}\nAWS_ENDPOINT_URL=${url}\n`),
    });

  test("runs both calls of a streamed reply, and sends their results back in order", async () => {
    const bedrock = await endpoint([{ content, chunkSize: 3 }, "42, and no number."]);
    const { stdout } = await runOn(bedrock);

    expect(stdout.split("\n")).toEqual([
      "Sums?",
      "Two sums.",
      '> calculate {"a":6,"operator":"*","b":7}',
      '> calculate {"a":1,"operator":"/","b":0}',
      "< 42",
      "< Error: Cannot divide by zero.",
      "42, and no number.",
      "",
    ]);
    expect(bedrock.requests.map(({ operation }) => operation)).toEqual([
      "converse-stream",
      "converse-stream",
    ]);
    expect(bedrock.requests[1].messages.slice(1)).toMatchObject([
      { role: "assistant", content },
      {
        role: "user",
        content: [
          { toolResult: { toolUseId: "a", status: "success", content: [{ text: "42" }] } },
          { toolResult: { toolUseId: "b", status: "error" } },
        ],
      },
    ]);
  });

  test("fails, and runs no tool, if the stream ends inside a call", async () => {
    const bedrock = await endpoint([{ content, midway: { afterEvents: 5, cut: "end" } }]);
    await expect(runOn(bedrock)).rejects.toMatchObject({ code: 1, stdout: "Sums?\nTwo sums." });
    expect(bedrock.requests).toHaveLength(1);
  });
});

test("the operations agent is under 60 lines", () => {
  expect(readFileSync(join(ROOT, "samples/ops-agent.ts"), "utf8").split("\n").length).toBeLessThan(60);
});

test("the date is today's, in any strftime format", () => {
  jest.useFakeTimers({ now: new Date(2027, 1, 3, 4, 5, 6) });
  afterTest(() => jest.useRealTimers());
  expect([getCurrentDatetime({}), getCurrentDatetime({ date_format: "%A %j %I%p %%" })]).toEqual([
    "2027-02-03 04:05:06",
    "Wednesday 034 04AM %",
  ]);
});

test.each(["utf8", "utf16le"])(
  "with BEDROCK_MODEL_ID in a .env saved on Windows as %s, the same code calls Bedrock",
  async (encoding) => {
    const bedrock = await endpoint([[call("a", "calculate", { a: 6, operator: "*", b: 7 })], "It is 42."]);
    const env = `\ufeffBEDROCK_MODEL_ID="${CLAUDE}" \r\nAWS_BEARER_TOKEN_BEDROCK=\r\nAWS_ENDPOINT_URL=${bedrock.url}\r\n`;
    const { stdout } = await runScript("samples/own-loop.ts", {
      args: ["6 times", "7?"],
      cwd: folderWithEnv(Buffer.from(env, encoding)),
    });
    expect(stdout).toMatch(/^6 times 7\?\n> calculate .*\n< 42\nIt is 42/);
    expect(bedrock.requests[0]).toMatchObject({
      modelId: CLAUDE,
      headers: { authorization: expect.stringContaining("Credential=test/") },
    });
  },
);

test("the Lambda handler answers", async () => {
  const bedrock = await endpoint([[call("a", "get_current_datetime")], "Now."]);
  Object.assign(process.env, { BEDROCK_MODEL_ID: CLAUDE, AWS_ENDPOINT_URL: bedrock.url });
  afterTest(() => (delete process.env.BEDROCK_MODEL_ID, delete process.env.AWS_ENDPOINT_URL));
  expect(await handler({ question: "When?" }, { getRemainingTimeInMillis: () => 30_000 })).toEqual({
    status: "done",
    answer: "Now.",
  });
});

test("in the chat, Ctrl-C cancels the turn and the chat goes on", async () => {
  const bedrock = await endpoint([
    { content: "Once upon a time there was", midway: { afterEvents: 2, stallMs: Infinity } },
    [call("a", "get_current_datetime")],
    "It is late.",
  ]);
  const chat = spawn(process.execPath, nodeArgs("samples/chat.ts"), {
    cwd: __dirname,
    env: childEnv({ BEDROCK_MODEL_ID: CLAUDE, AWS_ENDPOINT_URL: bedrock.url }),
  });
  afterTest(() => chat.kill());
  let screen = "";
  chat.stdout.on("data", (text) => (screen += text));
  const shown = async (text) => {
    while (!screen.includes(text)) await once(chat.stdout, "data");
  };

  chat.stdin.write("A story.\n");
  await shown("Once upon");
  chat.kill("SIGINT");
  await shown("[cancelled]");
  chat.stdin.end("The time?\n");
  expect(await once(chat, "close")).toEqual([0, null]);
  expect(screen).toMatch(/> get_current_datetime[^]*It is late/);
});
