import { createToolbox } from "converse-tools";
import { timesOf } from "../../lib/run/lifetime.js";
import {
  BOTH_FORMS,
  call,
  expectSendable,
  never,
  play,
  resultsIn,
  said,
  tool,
  user,
} from "../support/helpers.js";

function lambdaWith(ms) {
  const end = Date.now() + ms;
  return { getRemainingTimeInMillis: () => end - Date.now() };
}

test.each([
  [30_000, 28_000],
  [4000, 2000],
  [3000, 1500],
])("with %i ms left, work stops after %i", (leftMs, workMs) => {
  const clock = jest.spyOn(Date, "now").mockReturnValue(0);
  const times = timesOf({ getRemainingTimeInMillis: () => leftMs });
  clock.mockRestore();
  expect(times.endsAt).toBe(workMs);
  expect(times.savedBy).toBeLessThan(leftMs);
});

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test.each([
    ["a model", [{ stallMs: Infinity }], {}],
    ["a tool", [[call("a", "hangs")]], {}],
    ["a model hook", [], { middleware: [{ model: never }] }],
    ["a tool hook", [[call("a", "hangs")]], { middleware: [{ tool: never }] }],
  ])(
    "with %s that never answers, the run ends before Lambda does, and goes on in the next",
    async (_, script, options) => {
      const deadline = lambdaWith(1500);
      const { result } = await play(run, script, {
        toolbox: createToolbox([tool("hangs", never)]),
        deadline,
        ...options,
      });
      expect(result.status).toBe("deadline");
      expect(deadline.getRemainingTimeInMillis()).toBeGreaterThan(0);
      await expectSendable(result.messages);
    },
  );

  test("a store that never answers does not outlast Lambda either", async () => {
    const { error } = await play(run, ["Done."], {
      store: { load: async () => [], append: never },
      conversationId: "c",
      deadline: lambdaWith(1000),
    });
    expect(error.code).toBe("unavailable");
  });

  test("no backoff sleeps past it", async () => {
    const { result, events } = await play(run, [{ error: "ThrottlingException" }], {
      retry: { baseDelayMs: 1e6 },
      deadline: new Date(Date.now() + 4000),
    });
    expect(result).toMatchObject({ status: "deadline", messages: [user("Hi.")] });
    expect(events.map(({ type }) => type)).toEqual(["step_start", "end"]);
  });

  test("a tool with a timeout of its own starts only if that much is left", async () => {
    const [long, plain] = [tool("long", undefined, { timeoutMs: 60_000 }), tool("plain")];
    const { result } = await play(run, [[call("a", "long"), call("b", "plain")]], {
      toolbox: createToolbox([long, plain]),
      deadline: lambdaWith(30_000),
    });
    expect(result.status).toBe("deadline");
    expect(resultsIn(result.messages).map(said)).toEqual([
      expect.stringMatching(/did not run: too little time/),
      '"ok"',
    ]);
  });

  test("too little time does not use up an approval", async () => {
    const pay = tool("pay", undefined, { timeoutMs: 60_000, needsApproval: true });
    const toolbox = createToolbox([pay]);
    const { messages } = await play(run, [[call("p", "pay")]], { toolbox });
    const approve = (leftMs) =>
      play(run, ["Done."], {
        toolbox,
        messages,
        prompt: undefined,
        decisions: { p: { approved: true } },
        deadline: lambdaWith(leftMs),
      });
    expect((await approve(30_000)).result).toMatchObject({ status: "deadline", messages });
    expect([(await approve(90_000)).result.text, pay.run.mock.calls.length]).toEqual(["Done.", 1]);
  });

  test("a time that has passed sends nothing", async () => {
    const { result, requests } = await play(run, [], { deadline: new Date(0) });
    expect([result.status, result.messages, requests]).toEqual(["deadline", [user("Hi.")], []]);
  });
});
