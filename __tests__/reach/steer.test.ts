import { memoryStore } from "converse-tools";
import { APPROVED, held, outlastLease } from "../journal/chat.js";
import { wholeOnly } from "../old-chats/stores.js";
import { assistant, BOTH_FORMS, call, expectSendable, image, user } from "../support/helpers.js";
import {
  after,
  BLOCKED,
  codesOf,
  compactAway,
  interrupted,
  isRelease,
  reachableChat,
  textsOf,
  timesIn,
} from "./chat.js";

const PLAN = { prompt: "Plan a trip.", promptId: "q1" };
const steering = (chat, ...texts) => texts.map((text) => () => chat.steer(text));

describe.each(BOTH_FORMS)("%s", (_, form) => {
  async function steeredChat() {
    const chat = reachableChat(form);
    const script = [after(steering(chat, "By train."), [call("a", "look")]), "Planned."];
    return { chat, ...(await chat.run(script, PLAN)) };
  }

  test("a message joins the history before the next model call, with an event", async () => {
    const { requests, events, eventsOf, result } = await steeredChat();
    expect(requests[1].messages.at(-1)).toMatchObject(user({ toolResult: {} }, "By train."));
    expect(eventsOf("steered")).toEqual([
      { type: "steered", promptId: "By train.", content: [{ text: "By train." }] },
    ]);
    const types = events.map(({ type }) => type);
    expect(types[types.indexOf("steered") + 1]).toBe("step_start");
    expect(result).toMatchObject({ text: "Planned.", promptId: "q1" });
  });

  test("it belongs to the exchange in progress, and does not replace the question", async () => {
    const { chat } = await steeredChat();
    const message = { promptId: "By train.", afterReplies: 1, isWaiting: false };
    const exchanges = [
      { promptId: "q1", question: [{ text: PLAN.prompt }], state: "answered", steering: [message] },
    ];
    expect(await chat.exchanges()).toMatchObject(exchanges);
    expect(await chat.exchanges({ last: 1 })).toMatchObject(exchanges);
    expect((await chat.load()).prompts).toMatchObject([{ promptId: "q1" }]);
  });

  test.each([
    ["reads ranges", memoryStore],
    ["ignores ranges", () => wholeOnly(memoryStore())],
  ])("with a store that %s, a run that has just answered goes on to answer it", async (_, makeStore) => {
    const chat = reachableChat(form, { store: makeStore() });
    const { result, eventsOf } = await chat.run([after(steering(chat, "By train."), "Fly."), "Ride."], PLAN);
    expect(result.messages).toEqual([
      user(PLAN.prompt),
      assistant("Fly."),
      user("By train."),
      assistant("Ride."),
    ]);
    expect([result.text, result.steps, eventsOf("end").length]).toEqual(["Ride.", 2, 1]);
    expect((await chat.run([], PLAN)).result.text).toBe("Ride.");
  });

  test("a message that lands just as the run releases is answered, under the same lease", async () => {
    const chat = reachableChat(form, { store: interrupted(isRelease, () => chat.steer("By train.")) });
    const states = [];
    const note = async () => states.push((await chat.load()).state);
    const { result } = await chat.run(["Fly.", after(note, "Ride.")], PLAN);
    await note();
    expect(textsOf(result)).toEqual([PLAN.prompt, "Fly.", "By train.", "Ride."]);
    expect(states).toEqual(["running", "answered"]);
  });

  test("a repeat adds nothing, during the run, after it, or as an ordinary prompt", async () => {
    const chat = reachableChat(form);
    const twice = () => Promise.all([chat.steer("By train.", "m"), chat.steer("By train.", "m")]);
    await chat.run([after(twice, "Fly."), after(twice, "Ride.")], PLAN);
    expect(await twice()).toEqual([true, true]);
    expect((await chat.run([], { prompt: "By train.", promptId: "m" })).result.text).toBe("Ride.");
    expect(timesIn(await chat.load(), "By train.")).toBe(1);
  });

  test("several messages keep their order, and may hold files", async () => {
    const chat = reachableChat(form);
    const acts = [...steering(chat, "One.", "Two."), () => chat.steer([{ text: "Three." }, image()], "m")];
    const { requests } = await chat.run([after(acts, "Fly."), "Ride."], { ...PLAN, cache: false });
    expect(requests[1].messages.at(-1)).toEqual(user("One.", "Two.", "Three.", image()));
  });

  test("it does not close a paused turn, and follows that turn's results", async () => {
    const chat = reachableChat(form);
    const { result } = await chat.run([after(steering(chat, "By train."), [call("p", "pay")])], PLAN);
    expect([result.status, (await chat.load()).state]).toEqual(["needs_approval", "paused"]);
    expect((await chat.exchanges())[0].steering).toMatchObject([{ isWaiting: true }]);
    expect(await chat.steer("Too late.")).toBe(false);

    const { requests } = await chat.run(["Paid."], { decisions: { p: APPROVED } });
    expect(requests[0].messages.at(-1)).toMatchObject(
      user({ toolResult: { status: "success" } }, "By train."),
    );
  });

  test.each([
    ["max_steps", { maxSteps: 1 }],
    ["token_budget", { tokenBudget: 1 }],
  ])("it does not lift the limit %s, and waits for the next run", async (status, limit) => {
    const chat = reachableChat(form);
    const { result, requests } = await chat.run([after(steering(chat, "By train."), "Fly.")], {
      ...PLAN,
      ...limit,
    });
    expect([result.status, requests.length, (await chat.load()).state]).toEqual([status, 1, "unfinished"]);
    expect(textsOf((await chat.run(["Ride."], PLAN)).result)).toEqual([
      PLAN.prompt,
      "Fly.",
      "By train.",
      "Ride.",
    ]);
  });

  test.each([
    ["pauses", () => [call("p", "pay")]],
    ["is stopped", (chat) => chat.stop().then(() => [call("a", "look")])],
    ["fails", () => ({ error: "InternalServerException" })],
    ["is cut", () => ({ content: "Fl", stopReason: "max_tokens" })],
  ])("if the run %s, the message comes once, ahead of a newer prompt", async (_, end) => {
    const chat = reachableChat(form);
    await chat.run([() => chat.steer("By train.").then(() => end(chat))], {
      ...PLAN,
      retry: { maxAttempts: 1 },
    });
    const { requests } = await chat.run(["Noon."], { prompt: "What time is it?" });
    const texts = textsOf(requests[0]).filter((text) => !text.startsWith("["));
    expect(texts.slice(-2)).toEqual(["By train.", "What time is it?"]);
    expect(timesIn(requests[0], "By train.")).toBe(1);
    expect((await chat.exchanges()).map(({ steering }) => steering.length)).toEqual([1, 0]);
  });

  describe.each([
    ["blocked", BLOCKED],
    [
      "refused",
      { error: { name: "ValidationException", message: "messages.2.content.0.text: this is not allowed" } },
    ],
  ])("when a message is %s", (_, verdict) => {
    const judging = (first) => (request, index) =>
      index === 0 ? first() : timesIn(request, "BAD") ? verdict : "Ride.";

    test.each([[["BAD"]], [["BAD", "Good."]], [["Good.", "BAD"]], [["BAD 1", "Good.", "BAD 2"]]])(
      "of %j, it alone is withdrawn, with a warning",
      async (texts) => {
        const chat = reachableChat(form);
        const { result, error } = await chat.run(
          judging(after(steering(chat, ...texts), [call("a", "look")])),
          PLAN,
        );
        expect(error).toBeUndefined();
        expect(result.text).toBe("Ride.");
        expect(codesOf(result)).toContain("steering_withdrawn");
        const stored = await chat.load();
        expect([stored.state, timesIn(stored, "BAD")]).toEqual(["answered", 0]);
        expect(timesIn(stored, "Good.")).toBe(texts.length > 1 ? 1 : 0);
        expect(textsOf(stored)[0]).toBe(PLAN.prompt);
        await expectSendable(stored.messages);
      },
    );

    test("after an answer, that answer stands", async () => {
      const chat = reachableChat(form);
      const { result } = await chat.run(judging(after(steering(chat, "BAD"), "Fly.")), PLAN);
      expect(result).toMatchObject({ status: "done", text: "Fly." });
      expect(codesOf(result)).toContain("steering_withdrawn");
      expect(textsOf(await chat.load())).toEqual([PLAN.prompt, "Fly."]);
    });

    test("a newer prompt that follows it is still answered", async () => {
      const chat = reachableChat(form);
      await chat.run([after(steering(chat, "BAD"), [call("p", "pay")])], PLAN);
      const { result } = await chat.run((request) => (timesIn(request, "BAD") ? verdict : "Noon."), {
        prompt: "Time?",
      });
      expect(textsOf(result)).toEqual([PLAN.prompt, "Time?", "Noon."]);
      expect(codesOf(result)).toContain("steering_withdrawn");
    });
  });

  test("a message is kept when the newer prompt after it is blocked", async () => {
    const chat = reachableChat(form);
    await chat.run([after(steering(chat, "By train."), [call("p", "pay")])], PLAN);
    const script = (request) => (timesIn(request, "BAD") ? BLOCKED : "Ride.");
    expect((await chat.run(script, { prompt: "BAD" })).result.status).toBe("blocked");
    const { requests } = await chat.run(script, { prompt: "Go on." });
    expect([timesIn(requests[0], "By train."), timesIn(requests[0], "BAD")]).toEqual([1, 0]);
  });

  test("regenerating the question keeps what the user added to it", async () => {
    const { chat } = await steeredChat();
    const { result } = await chat.run(["Again."], { regenerate: "q1" });
    expect(textsOf(result)).toEqual([PLAN.prompt, "By train.", "Again."]);
    expect(chat.look.run).toHaveBeenCalledTimes(1);
  });

  test("regenerating keeps a message that came after a first answer", async () => {
    const chat = reachableChat(form);
    await chat.run([after(steering(chat, "By train."), "Fly."), "Ride."], PLAN);
    const { result } = await chat.run(["Again."], { regenerate: "q1" });
    expect(textsOf(result)).toEqual([PLAN.prompt, "By train.", "Again."]);
  });

  test("an edit drops the messages that were answered, unless the edit is blocked", async () => {
    const { chat } = await steeredChat();
    const before = await chat.exchanges();
    await chat.run([BLOCKED], { replace: "q1", prompt: "BAD" });
    expect(await chat.exchanges()).toEqual(before);
    const { result } = await chat.run(["Stay."], { replace: "q1", prompt: "Plan a rest." });
    expect(timesIn(result, "By train.")).toBe(0);
  });

  test("an edit does not lose a message that no model has taken", async () => {
    const chat = reachableChat(form);
    await chat.run([after(steering(chat, "By train."), [call("p", "pay")])], PLAN);
    const { requests } = await chat.run(["Ride."], { replace: "q1", prompt: "Plan a tour." });
    expect(textsOf(requests[0])).toEqual(["Plan a tour.", "By train."]);
  });
});

test("with no run at work, steer gives false and keeps nothing", async () => {
  const chat = reachableChat();
  expect([await chat.steer("By train."), await chat.entries()]).toEqual([false, []]);
  await chat.run(["Fly."], PLAN);
  expect(await chat.steer("By train.", "m")).toBe(false);
  const { result } = await chat.run(["Ride."], { prompt: "By train.", promptId: "m" });
  expect(textsOf(result)).toEqual([PLAN.prompt, "Fly.", "By train.", "Ride."]);
});

test("if the run dies, the message waits for the run that takes over", async () => {
  const [chat, reply] = [reachableChat(), held("Lost.")];
  const frozen = chat.run([reply.wait], PLAN);
  await reply.reached;
  await chat.steer("By train.");
  outlastLease();
  expect(textsOf((await chat.run(["Ride."], PLAN)).result)).toEqual([PLAN.prompt, "By train.", "Ride."]);
  reply.release();
  expect((await frozen).error.code).toBe("conflict");
});

test("a message that waits survives a snapshot, and its id is known after a compaction", async () => {
  const chat = reachableChat();
  await chat.run([after(steering(chat, "Early."), "Fly."), "Ride."], PLAN);
  await compactAway(chat, after(steering(chat, "By train."), [call("p", "pay")]));
  const { result } = await chat.run([after(steering(chat, "Early.", "By train."), "Paid.")], {
    decisions: { p: APPROVED },
  });
  expect([result.text, timesIn(result, "By train.")]).toEqual(["Paid.", 1]);
  expect(timesIn(await chat.load(), "Early.")).toBe(1);
  expect((await chat.exchanges({ last: 1 }))[0].steering).toMatchObject([{ promptId: "By train." }]);
});

test("a message from before a snapshot adds nothing when it is sent again as a prompt", async () => {
  const chat = reachableChat();
  await chat.run([after(steering(chat, "Early."), "Fly."), "Ride."], PLAN);
  await compactAway(chat, "Audited.");
  await chat.run(["Again."], { prompt: "Early.", promptId: "Early." });
  expect(timesIn(await chat.load(), "Early.")).toBe(1);
});

test.each([[""], ["  "], [[]], [undefined], [7]])("the message %p is an invalid_request", async (prompt) => {
  await expect(reachableChat().steer(prompt, "m")).rejects.toMatchObject({ code: "invalid_request" });
});
