import {
  assistant,
  BOTH_FORMS,
  endpoint,
  CLAUDE,
  image,
  play,
  thought,
  user,
} from "../../support/helpers.js";

const messages = [user("Look.", image()), assistant(thought("Hm.", "sig"), "A cat.")];
const refusing = (message) => (_, index) =>
  index === 0 ? { error: { name: "ValidationException", message } } : "Done.";

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test.each([
    ["service_tier is not available here", { serviceTier: { type: "flex" } }],
    ["The service tier is not available here", { serviceTier: { type: "flex" } }],
    [
      "thinking.budgetTokens must be at least 1024",
      { additionalModelRequestFields: { thinking: { budget_tokens: 5 } } },
    ],
    ["Unexpected value for anthropic-beta", { additionalModelRequestFields: { anthropic_beta: ["x"] } }],
  ])("the unknown refusal %j of the caller's own field fails at once", async (message, fields) => {
    const { error, requests } = await play(run, refusing(message), { messages, ...fields });
    expect([error.code, requests.length]).toEqual(["invalid_request", 1]);
  });

  test.each([
    ["service_tier is not available here", {}],
    ["This type is not accepted", { serviceTier: { type: "flex" } }],
    ["These messages do not suit the service tier", { serviceTier: { type: "flex" } }],
  ])("%j beside %j still gets a plainer form", async (message, fields) => {
    expect((await play(run, refusing(message), { messages, ...fields })).result.text).toBe("Done.");
  });

  test("a fallback with another client does not inherit the project", async () => {
    const other = await endpoint(["Done."]);
    const sent = jest.spyOn(other.client, "send");
    const options = {
      projectIdentifier: "default",
      fallbackModels: [{ modelId: CLAUDE, client: other.client }],
    };
    await play(run, () => ({ error: "ServiceUnavailableException" }), options);
    expect(sent.mock.calls.map(([{ input }]) => input.projectIdentifier)).toEqual([undefined]);
  });
});
