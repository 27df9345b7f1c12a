import { createToolbox, streamConversation } from "converse-tools";
import { BOTH_FORMS, call, endpoint, gate, play, streamed, tool } from "../support/helpers.js";

describe.each(BOTH_FORMS)("%s", (_, run) => {
  const playTool = (work, options?) =>
    play(run, [[call("a", "t")], "Done."], { toolbox: createToolbox([tool("t", work)]), ...options });

  test("step_start opens each step, and a call's events come in order within it", async () => {
    const { events } = await playTool((_, { progress }) => progress(1));
    const types = events.map(({ type }) => type).filter((type) => type !== "text" && type !== "tool_input");
    expect(types.join(" ")).toBe("step_start tool_call tool_progress tool_result step step_start step end");
  });

  test("step_start has the step's number, and a retry does not repeat it", async () => {
    const { eventsOf } = await play(run, [{ error: "InternalServerException" }, [call("a", "t")], "Done."], {
      toolbox: createToolbox([tool("t")]),
    });
    expect(eventsOf("step_start")).toEqual([
      { type: "step_start", step: 1 },
      { type: "step_start", step: 2 },
    ]);
  });

  test("progress gives a tool_progress event that names its call", async () => {
    const { eventsOf } = await playTool((_, { progress }) => progress({ percent: 50 }));
    expect(eventsOf("tool_progress")).toEqual([
      { type: "tool_progress", toolUseId: "a", name: "t", data: { percent: 50 } },
    ]);
  });

  test("progress stays out of the history", async () => {
    const { messages } = await playTool((_, { progress }) => progress("halfway"));
    expect(JSON.stringify(messages)).not.toContain("halfway");
  });

  test("progress after a call's result gives no event", async () => {
    let report;
    const model = (request, next) => {
      report?.("late");
      return next(request);
    };
    const { eventsOf } = await playTool((_, { progress }) => void (report = progress), {
      middleware: [{ model }],
    });
    expect(eventsOf("tool_progress")).toEqual([]);
  });

  test("a result that is no failure has no outcome", async () => {
    const { eventsOf } = await playTool(() => "ok");
    expect(eventsOf("tool_result")[0].outcome).toBeUndefined();
  });

  test("a paused call that a prompt overtakes gets a tool_result event", async () => {
    const toolbox = createToolbox([tool("pay", undefined, { needsApproval: true })]);
    const { messages } = await play(run, [[call("p", "pay")]], { toolbox });
    const { eventsOf } = await play(run, ["Fine."], { toolbox, messages, prompt: "Never mind." });
    expect(eventsOf("tool_result")).toMatchObject([{ toolUseId: "p", name: "pay", outcome: "not_run" }]);
  });
});

test("a stream's reader gets progress while the tool still runs", async () => {
  const { open, opened } = gate();
  const work = (_, { progress }) => {
    progress("started");
    return opened;
  };
  const { options } = await endpoint([[call("a", "t")], "Done."]);
  const toolbox = createToolbox([tool("t", work)], { timeoutMs: 5000 });
  const statuses = [];
  for await (const event of streamConversation({ ...options, toolbox, prompt: "Hi." })) {
    if (event.type === "tool_progress") open("ok");
    if (event.type === "tool_result") statuses.push(event.status);
  }
  expect(statuses).toEqual(["success"]);
});

test("progress does no harm outside a conversation", async () => {
  const toolbox = createToolbox([tool("t", (_, { progress }) => progress(1))]);
  const [{ toolResult }] = await toolbox.runTools([call("a", "t")]);
  expect(toolResult.status).toBe("success");
});

test("each tool_input event names its tool", async () => {
  const content = [call("1", "a", { q: "one" }), call("2", "b", { q: "two" })];
  const { eventsOf } = await play(streamed, [{ content, chunkSize: 3 }, "Done."], {
    toolbox: createToolbox([tool("a"), tool("b")]),
  });
  const named = eventsOf("tool_input").map(({ toolUseId, name }) => `${toolUseId} ${name}`);
  expect([...new Set(named)]).toEqual(["1 a", "2 b"]);
});

describe("error.partialText", () => {
  const breaking = (content, how) => ({ content, chunkSize: 4, midway: { afterEvents: 3, ...how } });
  const FAILS = { error: "ModelStreamErrorException" };

  test("it is the text so far of a stream that failed", async () => {
    const { error } = await play(streamed, [breaking("One two three.", FAILS)], {
      retry: { maxAttempts: 1 },
    });
    expect(error.partialText).toBe("One two ");
  });

  test("it is the text so far of a stream that was aborted", async () => {
    const controller = new AbortController();
    const { error } = await play(streamed, [breaking("One two three.", { stallMs: Infinity })], {
      signal: controller.signal,
      onEvent: ({ delta }) => delta === "two " && controller.abort(),
    });
    expect(error).toMatchObject({ code: "aborted", partialText: "One two " });
  });

  test("it leaves out earlier steps and attempts", async () => {
    const script = [
      [{ text: "Looking." }, call("a", "t")],
      breaking("Old old old.", FAILS),
      breaking("New new new.", FAILS),
    ];
    const { error } = await play(streamed, script, {
      toolbox: createToolbox([tool("t")]),
      retry: { maxAttempts: 2, baseDelayMs: 1 },
    });
    expect(error.partialText).toBe("New new ");
  });

  test("it is empty when the failed step wrote nothing", async () => {
    const script = [[{ text: "Looking." }, call("a", "t")], { error: "AccessDeniedException" }];
    const { error } = await play(streamed, script, { toolbox: createToolbox([tool("t")]) });
    expect(error.partialText).toBeFalsy();
  });
});
