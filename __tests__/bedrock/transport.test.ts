import { BedrockRuntimeClient } from "@aws-sdk/client-bedrock-runtime";
import { createClient, createToolbox } from "converse-tools";
import {
  afterTest,
  assistant,
  BOTH_FORMS,
  call,
  endpoint,
  play,
  resultsIn,
  said,
  tool,
  user,
} from "../support/helpers.js";

const defaultClient = (url) => {
  const client = new BedrockRuntimeClient({ endpoint: url });
  afterTest(() => client.destroy());
  return client;
};

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("throttling is retried, with waits that grow and are jittered", async () => {
    const script = [...Array(4).fill({ error: "ThrottlingException" }), "Done."];
    const waits = [];
    for (let round = 0; round < 4; round++) {
      const { result, eventsOf } = await play(run, script, { retry: { baseDelayMs: 2, maxAttempts: 6 } });
      expect(result.text).toBe("Done.");
      waits.push(eventsOf("retry").map(({ delayMs }) => delayMs));
    }
    for (const round of waits)
      expect(round.map((ms, n) => ms >= 2 * 2 ** n && ms <= 10 * 2 ** n)).toEqual([true, true, true, true]);
    expect(new Set(waits.map(String)).size).toBeGreaterThan(1);
  });

  test.each([
    "InternalServerException",
    "ServiceUnavailableException",
    "ModelTimeoutException",
    "ModelErrorException",
    "ModelNotReadyException",
    { name: "BadGateway", status: 502 },
  ])("%p is retried", async (error) => {
    expect((await play(run, [{ error }, "Done."])).result.text).toBe("Done.");
  });

  describe.each([
    ["createClient", (url) => createClient({ endpoint: url })],
    ["the SDK's default client", defaultClient],
  ])("with %s", (_, clientFor) => {
    async function playOn(script, options = {}) {
      const bedrock = await endpoint(script);
      const outcome = await run({
        ...bedrock.options,
        client: clientFor(bedrock.url),
        prompt: "Hi.",
        ...options,
      }).catch((error) => error);
      return { outcome, requests: bedrock.requests };
    }

    test.each([
      [undefined, 6],
      [4, 4],
      [1, 1],
    ])("maxAttempts %p makes %i requests", async (maxAttempts, count) => {
      const { outcome, requests } = await playOn(() => ({ error: "ThrottlingException" }), {
        retry: { maxAttempts, baseDelayMs: 0 },
      });
      expect(outcome.code).toBe("throttled");
      expect(requests).toHaveLength(count);
    });

    test.each([[{ cut: "end" }], [{ cut: "reset" }], [{ error: "ModelStreamErrorException" }]])(
      "a reply that breaks after a whole call (%j) runs nothing, and is retried",
      async (fault) => {
        const t = tool("t");
        const { outcome } = await playOn(
          [{ content: [call("a", "t")], midway: { afterEvents: 4, ...fault } }, "Done."],
          { toolbox: createToolbox([t]) },
        );
        expect(t.run).not.toHaveBeenCalled();
        expect(outcome.messages).toEqual([user("Hi."), assistant("Done.")]);
      },
    );

    test.each([
      [{ stallMs: Infinity }],
      [{ content: "x", midway: { afterEvents: 0, stallMs: Infinity } }],
      [{ content: "x", midway: { afterEvents: 2, stallMs: Infinity } }],
    ])("silence is given up at the timeout, and retried (%#)", async (stall) => {
      const { outcome } = await playOn((_, index) => (index === 0 ? stall : "Done."), {
        timeouts: { requestMs: 300, idleMs: 300 },
      });
      expect(outcome.text).toBe("Done.");
    });

    test("an abort ends a reply in progress, and none of it is kept", async () => {
      const controller = new AbortController();
      const stalled = () => (
        setTimeout(() => controller.abort(), 30),
        { content: "Half", midway: { afterEvents: 2, stallMs: Infinity } }
      );
      const { outcome } = await playOn([stalled], { signal: controller.signal });
      expect(outcome).toMatchObject({ code: "aborted", messages: [user("Hi.")] });
    });
  });

  test("a backoff yields to the signal", async () => {
    const controller = new AbortController();
    const onEvent = ({ type }) => type === "retry" && controller.abort();
    const { error, requests } = await play(run, () => ({ error: "ThrottlingException" }), {
      retry: { baseDelayMs: 1e6 },
      signal: controller.signal,
      onEvent,
    });
    expect(error.code).toBe("aborted");
    expect(requests).toHaveLength(1);
  });

  test("a lasting failure keeps the payment's result, and going on does not pay again", async () => {
    const pay = tool("pay", () => "paid");
    const toolbox = createToolbox([tool("look"), pay]);
    const script = [[call("a", "look")], [call("b", "pay")]];
    const { error } = await play(run, (_, index) => script[index] ?? { error: "InternalServerException" }, {
      toolbox,
    });
    expect(error.code).toBe("unavailable");
    expect(resultsIn(error.messages).map(said)).toEqual(['"ok"', '"paid"']);
    expect(
      (await play(run, ["Paid."], { toolbox, messages: error.messages, prompt: undefined })).result.text,
    ).toBe("Paid.");
    expect(pay.run).toHaveBeenCalledTimes(1);
  });

  test.each([
    [
      "AccessDeniedException",
      "User is not authorized to perform: bedrock:InvokeModel on resource",
      "access_denied",
      /IAM actions/,
    ],
    [
      "AccessDeniedException",
      "You don't have access to the model with the specified model ID.",
      "access_denied",
      /model access/,
    ],
    [
      "AccessDeniedException",
      "User: arn:aws:sts::1:assumed-role/expired-image-fn is not authorized",
      "access_denied",
      /IAM actions/,
    ],
    [
      "ExpiredTokenException",
      "The security token included in the request is expired",
      "access_denied",
      /refresh/,
    ],
    [
      "UnrecognizedClientException",
      "The security token included in the request is invalid.",
      "access_denied",
      /Check the credentials/,
    ],
    [
      "ValidationException",
      "On-demand throughput isn’t supported. Use an inference profile.",
      "invalid_request",
      /`us\.`/,
    ],
    ["ValidationException", "The provided model identifier is invalid.", "invalid_request", /Check modelId/],
    ["ValidationException", "temperature: range is 0 to 1", "invalid_request", /Correct the field/],
    [
      "ResourceNotFoundException",
      "This model version has reached the end of its life.",
      "invalid_request",
      /retired/,
    ],
  ])("%s (%s) is not retried, and names the fix and the request", async (name, message, code, fix) => {
    const { error, requests } = await play(run, () => ({ error: { name, message } }));
    expect(error).toMatchObject({
      code,
      message: expect.stringMatching(fix),
      cause: { name },
      messages: [user("Hi.")],
    });
    expect(error.message).toContain(`request id ${error.cause.$metadata.requestId}`);
    expect(requests).toHaveLength(1);
  });

  test.each([
    "Input is too long for requested model.",
    "input length and `max_tokens` exceed context limit: 199999 + 4096 > 200000",
    "too many total text bytes: 9000001 > 9000000",
    "prompt is too long: 215000 tokens > 200000 maximum",
    "Input Tokens Exceeded: Number of input tokens exceeds maximum length.",
    "This model's maximum context length is 8192 tokens.",
  ])("%s is a context overflow", async (message) => {
    const { error } = await play(run, [
      { content: "", midway: { afterEvents: 1, error: { name: "ValidationException", message } } },
    ]);
    expect(error).toMatchObject({
      code: "context_overflow",
      message: expect.stringContaining("trimHistory"),
    });
  });

  test("missing credentials and a missing region say what to do, and are not retried", async () => {
    const { url } = await endpoint([]);
    const credentials = () =>
      Promise.reject(
        Object.assign(new Error("Could not load credentials"), { name: "CredentialsProviderError" }),
      );
    const noCredentials = await play(run, [], { client: createClient({ endpoint: url, credentials }) });
    const noRegion = await play(run, [], {
      client: createClient({ endpoint: url, region: () => Promise.reject(new Error("Region is missing")) }),
    });
    expect(noCredentials.error).toMatchObject({
      code: "access_denied",
      message: expect.stringContaining("AWS_PROFILE"),
    });
    expect(noRegion.error).toMatchObject({
      code: "invalid_request",
      message: expect.stringContaining("AWS_REGION"),
    });
    expect([...noCredentials.eventsOf("retry"), ...noRegion.eventsOf("retry")]).toEqual([]);
  });

  test("going on with the same toolChoice does not force the call again", async () => {
    const options = {
      toolbox: createToolbox([tool("pay")]),
      toolConfig: { toolChoice: { tool: { name: "pay" } } },
    };
    const { error } = await play(run, [[call("a", "pay")], { error: "AccessDeniedException" }], options);
    const choiceAfter = async (prompt) =>
      (await play(run, ["Done."], { ...options, messages: error.messages, prompt })).requests[0].toolConfig
        .toolChoice;
    expect([await choiceAfter(undefined), await choiceAfter("Again.")]).toEqual([
      undefined,
      options.toolConfig.toolChoice,
    ]);
  });

  test("a clock that is an hour off is set, and does not turn a refusal into an access error", async () => {
    const refusal = (name, status, message) => ({
      error: { name, status, message, headers: { date: new Date(Date.now() + 3_600_000).toUTCString() } },
    });
    const expired = refusal("InvalidSignatureException", 403, "Signature expired");
    expect((await play(run, [expired, "Done."])).result.text).toBe("Done.");

    const { error, requests } = await play(run, [refusal("ValidationException", 400, "Input is too long.")]);
    expect([error.code, requests.length]).toEqual(["context_overflow", 1]);
  });

  test("ten steps open one connection", async () => {
    const bedrock = await endpoint(() => [call("a", "t")]);
    await run({ ...bedrock.options, prompt: "Hi.", toolbox: createToolbox([tool("t")]), maxSteps: 10 });
    expect([bedrock.requests.length, bedrock.connections]).toEqual([10, 1]);
  });
});
