import { BedrockRuntimeClient } from "@aws-sdk/client-bedrock-runtime";
import { createToolbox, runConversation, toolContent } from "converse-tools";
import { guardTools } from "converse-tools/guardrails";
import { afterTest, call, endpoint, play, resultsIn, said, tool } from "../support/helpers.js";

const NAMES = { guardrailIdentifier: "g", guardrailVersion: "1" };
const THROTTLED = { error: "ThrottlingException" };

async function check(text, guardrail, { settings = {}, calls = 1, retry = { baseDelayMs: 0 } } = {}) {
  const bedrock = await endpoint([], { guardrail });
  // The SDK's default client, which retries unless it is kept from it.
  const client = new BedrockRuntimeClient({ endpoint: bedrock.url });
  afterTest(() => client.destroy());
  const reply = Array.from({ length: calls }, (_, index) => call(`c${index}`, "look"));
  const { result } = await play(runConversation, [reply, "Done."], {
    toolbox: createToolbox([tool("look", () => toolContent([{ text }]))]),
    middleware: [guardTools({ ...NAMES, client, ...settings })],
    retry,
  });
  return {
    texts: resultsIn(result.messages).map(said),
    warnings: result.warnings,
    checks: bedrock.guardrailRequests,
  };
}

test("a result gets the masks of both sources", async () => {
  const guardrail = ({ source }) => ({
    mask: source === "OUTPUT" ? { ADDRESS: "1 High St" } : { NAME: "Ann" },
  });
  expect((await check("Ann, 1 High St.", guardrail)).texts).toEqual(["{NAME}, {ADDRESS}."]);
});

test.each(["INPUT", "OUTPUT"])("sources can narrow the check of a result to %s", async (source) => {
  const { checks } = await check("Seen.", () => "pass", { settings: { sources: [source] } });
  expect(checks.filter(({ text }) => text === "Seen.")).toMatchObject([{ source }]);
});

test.each([[[]], [["input"]], [["INPUT", "BOTH"]]])("the sources %j are refused", (sources) => {
  expect(() => guardTools({ ...NAMES, sources })).toThrow(/sources/);
});

test.each(["SSN/TIN", "Card (16+)", "a}b{c", "$& \\d [x] | ^-", "社員番号 #1"])(
  "a pattern named %s is masked, and not withheld",
  async (name) => {
    const { texts } = await check("Is 123-45 or 678-90 {hers}?", () => ({ mask: { [name]: /\d+-\d+/g } }));
    expect(texts).toEqual([`Is {${name}} or {${name}} {hers}?`]);
  },
);

test("eight results of 20,000 characters lose nothing at 25 text units a second", async () => {
  // A tenth of the default delays, and a tenth of a second.
  let left = 25;
  let filledAt = Date.now();
  const guardrail = ({ text }) => {
    left = Math.min(left + ((Date.now() - filledAt) / 100) * 25, 25);
    filledAt = Date.now();
    const units = Math.ceil(text.length / 1000);
    if (units > left) return THROTTLED;
    left -= units;
    return "pass";
  };
  const text = "word ".repeat(4000);
  const { texts, warnings } = await check(text, guardrail, { calls: 8, retry: { baseDelayMs: 10 } });
  expect(warnings).toEqual([]);
  expect(texts.filter((each) => each === text)).toHaveLength(8);
});

test.each([
  ["throttling", THROTTLED, undefined, 6],
  ["throttling", THROTTLED, 2, 2],
  ["a passing failure", { error: "InternalServerException" }, undefined, 6],
  ["a refusal", { error: "ValidationException" }, undefined, 1],
])("%s (%j) under the run's maxAttempts of %p makes %i requests", async (_, verdict, maxAttempts, count) => {
  const { checks, warnings } = await check("Seen.", () => verdict, {
    retry: { baseDelayMs: 0, maxAttempts },
  });
  expect(checks).toHaveLength(count);
  expect(warnings).toMatchObject([{ code: "guardrail_failed" }]);
});

test("the warning for a 403 names the IAM action", async () => {
  const { warnings } = await check("Seen.", [{ error: "AccessDeniedException" }]);
  expect(warnings[0].message).toContain("bedrock:ApplyGuardrail");
});
