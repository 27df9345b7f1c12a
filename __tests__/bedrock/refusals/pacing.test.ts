// Minutes of throttling on a fake clock. Sockets cannot follow that clock, so these tests drive the retries directly.
import { Pacer } from "../../../lib/support/pacer.js";
import { Retries } from "../../../lib/support/retries.js";
import { delay } from "../../support/helpers.js";

const { signal } = new AbortController();

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
  let seed = 1;
  jest
    .spyOn(Math, "random")
    .mockImplementation(() => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647);
});
afterEach(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
});

/** A model that throttles within 60 ms, or else replies in about `replyMs`. */
function model(admits, replyMs = 2000) {
  const pacer = new Pacer();
  const counts = { throttled: 0, failed: 0 };
  async function ask(request?) {
    const retries = new Retries(pacer, {});
    for (;;) {
      await retries.turn(signal);
      await delay(20 + 10 * Math.random());
      if (admits(request)) return delay(replyMs * (0.5 + Math.random()));
      counts.throttled++;
      await delay(30);
      if (retries.afterFailure({}, "throttled") === undefined) return void counts.failed++;
    }
  }
  return { ask, counts };
}

function quota(size, periodMs, refillMs) {
  let left = size;
  let refills = 0;
  return () => {
    const due = Math.floor(Date.now() / refillMs);
    left = Math.min(left + ((due - refills) * refillMs * size) / periodMs, size);
    refills = due;
    return left >= 1 && left-- > 0;
  };
}

/** Gives the time at which the last one ended. */
async function finish(count, work) {
  const ending = Promise.all(Array.from({ length: count }, work)).then(() => Date.now());
  await jest.advanceTimersByTimeAsync(3_600_000);
  expect(jest.getTimerCount()).toBe(0);
  return ending;
}

test.each([
  ["continuously", quota(10, 1000, 1), 100_000],
  ["continuously, and slowly", quota(2, 1000, 1), 500_000],
  ["each second", quota(10, 1000, 1000), 100_000],
  ["each minute", quota(300, 60_000, 60_000), 184_000],
  ["each minute, with barely a request for each worker", quota(60, 60_000, 60_000), 962_000],
])("50 workers finish 500 two-step runs close to a quota that refills %s", async (_, admits, allowedMs) => {
  const { ask, counts } = model(admits);
  let started = 0;
  const tookMs = await finish(50, async () => {
    while (started++ < 500) await ask().then(ask);
  });
  expect(counts.failed).toBe(0);
  expect(tookMs).toBeLessThan(1.3 * allowedMs);
});

test.each([1, 300])("%i that are throttled for good give up after 70 to 110 seconds", async (count) => {
  const { ask, counts } = model(() => false);
  const endings = [];
  await finish(count, () => ask().then(() => endings.push(Date.now())));
  expect(counts.failed).toBe(count);
  expect(counts.throttled).toBeLessThanOrEqual(900);
  expect(Math.min(...endings)).toBeGreaterThanOrEqual(70_000);
  expect(Math.max(...endings)).toBeLessThanOrEqual(110_000);
});

test("a request is held for three seconds at most behind 300 that never get in", async () => {
  let sentAt;
  const { ask } = model((isSmall) => isSmall && (sentAt = Date.now()));
  void delay(20_000).then(() => ask(true));
  await finish(300, () => ask(false));
  expect(sentAt).toBeLessThan(23_100);
});

test("a client that is never throttled sets no timer", async () => {
  const pacer = new Pacer();
  const turns = Array.from({ length: 100 }, () => new Retries(pacer, {}).turn(signal));
  expect(jest.getTimerCount()).toBe(0);
  await Promise.all(turns);
});
