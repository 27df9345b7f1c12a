import { mkdtempSync, readFileSync, rmSync, writeFileSync, appendFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createToolbox, loadMessages, runConversation } from "converse-tools";
import { startDynamo } from "../support/dynamo.js";
import {
  afterTest,
  call,
  endpoint,
  largeTest,
  resultsIn,
  runScript,
  said,
  tool,
} from "../support/helpers.js";

largeTest("after 200 runs on one signal, nothing keeps the process alive, and nothing warns", async () => {
  const bedrock = await endpoint(({ messages }) => {
    const name = messages[0].content[0].text;
    return name === "throttle"
      ? { error: "ThrottlingException" }
      : messages.length > 1
        ? "Done."
        : [call("a", name)];
  });
  const { stdout, stderr } = await runScript("__tests__/support/shared-signal-runs.ts", {
    env: { AWS_ENDPOINT_URL: bedrock.url },
  });
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toEqual({ endings: ["aborted", "done"], listeners: 0 });
});

test.each([
  ["before the claim", "paid\n", /"paid"/],
  ["after the claim", "", /outcome is unknown/],
  ["during the tool", "paid\n", /outcome is unknown/],
  ["before the result", "paid\n", /outcome is unknown/],
  ["after the result", "paid\n", /"paid"/],
])(
  "after SIGKILL %s, the conversation opens and the tool never runs a second time",
  async (moment, payments, told) => {
    const folder = mkdtempSync(join(tmpdir(), "ledger-"));
    afterTest(() => rmSync(folder, { recursive: true }));
    const ledger = join(folder, "ledger");
    writeFileSync(ledger, "");
    const [{ store, url }, bedrock] = [await startDynamo(), await endpoint([[call("p", "pay")], "Done."])];
    const toolbox = createToolbox([
      tool("pay", () => (appendFileSync(ledger, "paid\n"), "paid"), { needsApproval: true }),
    ]);
    const chat = (options) =>
      runConversation({ ...bedrock.options, store, conversationId: "c", toolbox, ...options }).catch(
        (error) => error,
      );
    const approve = () => chat({ decisions: { p: { approved: true } } });

    await chat({ prompt: "Refund it." });
    await expect(
      runScript("__tests__/journal/killed-run.ts", { args: [moment, bedrock.url, url, ledger] }),
    ).rejects.toMatchObject({ signal: "SIGKILL" });
    expect((await approve()).code).toBe("conflict");

    const clock = jest.spyOn(Date, "now").mockReturnValue(Date.now() + 61_000);
    afterTest(() => clock.mockRestore());
    expect((await approve()).text).toBe("Done.");
    expect(readFileSync(ledger, "utf8")).toBe(payments);
    expect(resultsIn(await loadMessages(store, "c")).map(said)).toEqual([expect.stringMatching(told)]);
  },
);
