import { BOTH_FORMS, endpoint, play } from "../support/helpers.js";

const THROTTLED = { error: "ThrottlingException" };

describe.each(BOTH_FORMS)("%s", (_, run) => {
  const crowd = (bedrock, baseDelayMs) =>
    Promise.all(
      Array.from({ length: 300 }, () =>
        run({ ...bedrock.options, prompt: "Hi.", retry: { baseDelayMs } }).then(
          ({ status }) => status,
          ({ code }) => code,
        ),
      ),
    );

  test("J10: 300 runs on one client that are throttled for good send at most 600 requests", async () => {
    const bedrock = await endpoint(() => THROTTLED);
    expect(new Set(await crowd(bedrock, 1))).toEqual(new Set(["throttled"]));
    expect(bedrock.requests.length).toBeLessThanOrEqual(600);
  });

  // A tenth of the default delays, and a tenth of 3 s.
  test("J10: 300 runs on one client all finish when the throttling passes", async () => {
    let passesAt;
    const bedrock = await endpoint(() => {
      passesAt ??= Date.now() + 300;
      return Date.now() < passesAt ? THROTTLED : "Done.";
    });
    expect(new Set(await crowd(bedrock, 10))).toEqual(new Set(["done"]));
  });

  test("the wait is at least the milliseconds of x-amz-retry-after", async () => {
    const error = { name: "ThrottlingException", headers: { "x-amz-retry-after": "120" } };
    const { eventsOf } = await play(run, [{ error }, "Done."], { retry: { baseDelayMs: 0 } });
    expect(eventsOf("retry")).toMatchObject([{ delayMs: 120 }]);
  });
});
