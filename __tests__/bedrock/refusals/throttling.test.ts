import { BOTH_FORMS, CLAUDE, endpoint, gate, NOVA, play, until } from "../../support/helpers.js";
import { anotherClient } from "./chat.js";

const THROTTLED = { error: "ThrottlingException" };

describe.each(BOTH_FORMS)("%s", (_, run) => {
  const crowd = (bedrock, baseDelayMs) =>
    Promise.all(
      Array.from({ length: 60 }, () =>
        run({ ...bedrock.options, prompt: "Hi.", retry: { baseDelayMs } }).then(
          ({ status }) => status,
          ({ code }) => code,
        ),
      ),
    );

  // With delays, the count would depend on the machine's speed. pacing.test.ts has those, for 300 on a fake clock.
  test("60 runs on one client that are throttled for good send at most half of what they would alone", async () => {
    const bedrock = await endpoint(() => THROTTLED);
    expect(new Set(await crowd(bedrock, 0))).toEqual(new Set(["throttled"]));
    expect(bedrock.requests.length).toBeLessThanOrEqual(180);
  });

  test("60 runs on one client all finish when the throttling passes", async () => {
    const bedrock = await endpoint((_, index) => (index < 65 ? THROTTLED : "Done."));
    expect(new Set(await crowd(bedrock, 20))).toEqual(new Set(["done"]));
  });

  test("the throttling of one run holds back the next on its client, and none on another", async () => {
    const throttled = gate();
    const bedrock = await endpoint((_, index) => (index === 0 ? THROTTLED : "Done."));
    const controller = new AbortController();
    const options = {
      ...bedrock.options,
      prompt: "Hi.",
      retry: { baseDelayMs: 1e6 },
      signal: controller.signal,
    };
    const onEvent = ({ type }) => type === "retry" && throttled.open();
    const first = run({ ...options, onEvent }).catch(({ code }) => code);
    await throttled.opened;
    const next = run(options).catch(({ code }) => code);
    expect((await run({ ...options, client: anotherClient(bedrock) })).text).toBe("Done.");
    controller.abort();
    expect(await Promise.all([first, next])).toEqual(["aborted", "aborted"]);
    expect(bedrock.requests).toHaveLength(2);
  });

  test("the wait is at least the milliseconds of x-amz-retry-after", async () => {
    const error = { name: "ThrottlingException", headers: { "x-amz-retry-after": "120" } };
    const { eventsOf } = await play(run, [{ error }, "Done."], { retry: { baseDelayMs: 0 } });
    expect(eventsOf("retry")).toMatchObject([{ delayMs: 120 }]);
  });

  test("a lone run rides out throttling for 700 times baseDelayMs, and ends on a request of its own", async () => {
    const startedAt = Date.now();
    const { error, requests, eventsOf } = await play(run, () => THROTTLED);
    expect(error.code).toBe("throttled");
    expect(Date.now() - startedAt).toBeGreaterThanOrEqual(700);
    expect(requests.length).toBeGreaterThanOrEqual(6);
    expect(requests).toHaveLength(eventsOf("retry").length + 1);
  });

  test("a run that throws before it sends leaves no other run waiting", async () => {
    let isThrottled = true;
    const bedrock = await endpoint(() => (isThrottled ? THROTTLED : "Done."));
    const ask = (options?) =>
      run({ ...bedrock.options, prompt: "Hi.", retry: { baseDelayMs: 10 }, ...options });
    const waiting = ask();
    await until(() => bedrock.requests.length >= 2);
    // A getter fails the request wherever it is first read.
    const inferenceConfig = {
      get maxTokens() {
        throw new Error("Broken.");
      },
    };
    await expect(ask({ inferenceConfig })).rejects.toThrow("Broken");
    isThrottled = false;
    expect(await Promise.all([waiting, ask()])).toMatchObject([{ text: "Done." }, { text: "Done." }]);
  });

  test("a small request is answered while large ones are always throttled", async () => {
    const bedrock = await endpoint(({ inferenceConfig }) =>
      inferenceConfig.maxTokens > 100 ? THROTTLED : "Done.",
    );
    const controller = new AbortController();
    const options = {
      ...bedrock.options,
      prompt: "Hi.",
      retry: { baseDelayMs: 20 },
      signal: controller.signal,
    };
    const ask = (maxTokens) => run({ ...options, inferenceConfig: { maxTokens } });
    const large = Array.from({ length: 20 }, () => ask(64_000).catch(({ code }) => code));
    await until(() => bedrock.requests.length >= 28);
    expect((await ask(100)).text).toBe("Done.");
    controller.abort();
    expect(new Set(await Promise.all(large))).toEqual(new Set(["aborted"]));
  });

  test("a run that is cancelled while it waits leaves the others to go on", async () => {
    const cancelled = gate();
    const bedrock = await endpoint((_, index) => (index === 0 ? THROTTLED : "Done."));
    const controller = new AbortController();
    const options = { ...bedrock.options, prompt: "Hi." };
    const onEvent = ({ type }) => type === "retry" && cancelled.open();
    const first = run({ ...options, retry: { baseDelayMs: 1e6 }, signal: controller.signal, onEvent });
    await cancelled.opened;
    controller.abort();
    await expect(first).rejects.toMatchObject({ code: "aborted" });
    expect((await run(options)).text).toBe("Done.");
  });

  test("a quota for the day fails at once, or moves on to a fallback at once", async () => {
    const error = {
      name: "ThrottlingException",
      message: "Too many tokens per day, please wait before trying again.",
    };
    const script = ({ modelId }) => (modelId === CLAUDE ? { error } : "Done.");
    const alone = await play(run, script);
    expect(alone.error).toMatchObject({ code: "throttled", message: expect.stringContaining("for the day") });
    expect(alone.requests).toHaveLength(1);
    const { requests } = await play(run, script, { fallbackModels: [{ modelId: NOVA }] });
    expect(requests.map(({ modelId }) => modelId)).toEqual([CLAUDE, NOVA]);
  });

  test("another passing failure gets six attempts, and its message has the HTTP status", async () => {
    const { error, requests } = await play(run, () => ({ error: { name: "", message: "", status: 502 } }));
    expect(error).toMatchObject({ code: "unavailable", message: expect.stringContaining("HTTP 502") });
    expect(requests).toHaveLength(6);
  });
});
