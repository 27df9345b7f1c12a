import { createToolbox, memoryStore } from "converse-tools";
import { BOTH_FORMS, call, play, streamed, tool } from "../support/helpers.js";

const guardrailConfig = { guardrailIdentifier: "g", guardrailVersion: "1" };
const found = (action) => ({
  sensitiveInformationPolicy: { piiEntities: [{ type: "EMAIL", match: "SECRET", action }] },
});

/** As Bedrock does, it gives the trace only if it is asked to. */
const intervening = (content, guardrail) => (request) => ({
  content,
  stopReason: "guardrail_intervened",
  usage: { outputTokens: 9 },
  trace: request.guardrailConfig.trace === "enabled" ? { guardrail } : undefined,
});
const masking = (content) =>
  intervening(content, { modelOutput: ["SECRET"], outputAssessments: { g: [found("ANONYMIZED")] } });

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("a masked reply counts as whole with no trace set, and no one is given the trace", async () => {
    const [look, store, seen] = [tool("look"), memoryStore(), []];
    async function model(request, next) {
      seen.push(request, await next());
      return { ...seen.at(-1) };
    }
    const script = [masking([call("a", "look")]), masking("Mail {EMAIL}.")];
    const options = {
      guardrailConfig,
      toolbox: createToolbox([look]),
      store,
      conversationId: "c",
      middleware: [{ model }],
    };
    const { result, events } = await play(run, script, options);
    expect(result).toMatchObject({ status: "done", text: "Mail {EMAIL}." });
    expect(look.run).toHaveBeenCalledTimes(1);
    expect(JSON.stringify([seen, result, result.response, events, await store.load("c")])).not.toMatch(
      /SECRET|trace/,
    );
  });

  test("blocked input is still told from blocked output", async () => {
    const script = [intervening("No.", { inputAssessment: { g: found("BLOCKED") } })];
    expect((await play(run, script, { guardrailConfig })).result).toMatchObject({
      status: "blocked",
      messages: [],
    });
  });

  test.each([
    ["enabled", "done", true],
    ["disabled", "blocked", false],
  ])("the caller's own trace: %s is kept", async (trace, status, hasTrace) => {
    const { result } = await play(run, [masking("{EMAIL}")], {
      guardrailConfig: { ...guardrailConfig, trace },
    });
    expect([result.status, Boolean(result.response.trace)]).toEqual([status, hasTrace]);
  });
});

test("text that was streamed before an asynchronous guardrail blocked it is kept nowhere", async () => {
  const store = memoryStore();
  const options = {
    guardrailConfig: { ...guardrailConfig, streamProcessingMode: "async" },
    store,
    conversationId: "c",
  };
  const script = [intervening("It is SECRET. Sorry, no.", { outputAssessments: { g: [found("BLOCKED")] } })];
  const { result } = await play(streamed, script, options);
  const { requests } = await play(streamed, ["Hello."], options);
  expect(result.status).toBe("blocked");
  expect(JSON.stringify([result, await store.load("c"), requests])).not.toContain("SECRET");
});
