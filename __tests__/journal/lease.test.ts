import { createToolbox, loadMessages, memoryStore, runConversation } from "converse-tools";
import {
  afterTest,
  blocksIn,
  call,
  delay,
  endpoint,
  resultsIn,
  said,
  tool,
  user,
} from "../support/helpers.js";
import {
  APPROVED,
  aroundAppend,
  held,
  LEASE_MS,
  outlastLease,
  storedChat,
  textsIn,
  throttled,
} from "./chat.js";

describe("one run at a time", () => {
  test.each([
    ["another prompt", { prompt: "Hello?" }],
    ["the same prompt", { prompt: "Refund it." }],
    ["the same promptId", { prompt: "Refund it.", promptId: "q" }],
    ["no prompt", {}],
    ["a regenerate", { regenerate: "q" }],
    ["a replace", { replace: "q", prompt: "Keep it." }],
  ])("%s gets conflict while a run waits for the model after a refund", async (_, options) => {
    const chat = storedChat();
    const answer = held("Refunded.");
    const first = chat.run([[call("r", "refund")], answer.wait], { prompt: "Refund it.", promptId: "q" });
    await answer.reached;
    const second = await chat.run([[call("s", "refund")], "Again."], options);
    answer.release();

    expect(second.error?.code).toBe("conflict");
    expect((await first).result.text).toBe("Refunded.");
    expect(chat.refund.run).toHaveBeenCalledTimes(1);
  });

  test("the prompt is saved and the lease is taken before the model is called", async () => {
    const chat = storedChat();
    let seen;
    await chat.run([async () => ((seen = await chat.load()), "Hello.")], { prompt: "Hi." });
    expect(seen).toMatchObject({ state: "running", messages: [user("Hi.")] });
  });

  test("a run that gets conflict has written nothing and called no model", async () => {
    const chat = storedChat();
    const answer = held("Hello.");
    const first = chat.run([answer.wait], { prompt: "Hi." });
    await answer.reached;
    const before = await chat.entries();
    const { requests } = await chat.run([], { prompt: "Hello?" });
    expect(requests).toEqual([]);
    expect(await chat.entries()).toEqual(before);
    answer.release();
    await first;
  });

  test.each([
    ["an answer", ["Hello."], {}],
    ["a pause", [[call("p", "pay")]], {}],
    ["a limit", [[call("a", "look")]], { maxSteps: 1 }],
    ["a failed model call", throttled, {}],
    ["a refused prompt", () => ({ error: "ValidationException" }), {}],
    ["an abort", [], { signal: AbortSignal.abort() }],
    ["a hook that throws", [], { middleware: [{ model: () => Promise.reject(new Error("bug")) }] }],
  ])("after %s the conversation is free at once", async (_, script, options) => {
    const chat = storedChat();
    await chat.run(script, { prompt: "Hi.", ...options });
    expect((await chat.run(["Yes."], { prompt: "Free?" })).result?.text).toBe("Yes.");
  });
});

describe("how long a lease lasts", () => {
  test("a run that dies in a turn of 500 calls frees the chat within a minute", async () => {
    const chat = storedChat();
    const afterDeath = storedChat();
    const work = held("refunded");
    chat.refund.run.mockImplementation(work.wait);
    const calls = Array.from({ length: 500 }, (_, n) => call(`r${n}`, "refund"));
    const dying = chat.run([calls, "Done."], { prompt: "Refund them all." });
    await work.reached;
    for (const [seq, entry] of (await chat.entries()).entries())
      await afterDeath.store.append("c", seq, entry);
    work.release();
    await dying;

    expect((await afterDeath.run([])).error?.code).toBe("conflict");
    outlastLease();
    expect((await afterDeath.run(["Not sure."])).result?.text).toBe("Not sure.");
    expect(afterDeath.refund.run).not.toHaveBeenCalled();
  });

  test("under a deadline, the lease ends soon after the deadline", async () => {
    const chat = storedChat();
    const answer = held("Hello.");
    const first = chat.run([answer.wait], { prompt: "Hi.", deadline: new Date(Date.now() + 10_000) });
    await answer.reached;
    const clock = jest.spyOn(Date, "now").mockReturnValue(Date.now() + 20_000);
    const { state } = await chat.load();
    clock.mockRestore();
    answer.release();
    await first;
    expect(state).toBe("unfinished");
  });

  describe("as minutes pass", () => {
    beforeEach(() => {
      jest.useFakeTimers({ advanceTimers: true, doNotFake: ["nextTick", "setImmediate", "queueMicrotask"] });
      afterTest(() => jest.useRealTimers());
    });

    test("a run that waits for a slow tool renews its lease", async () => {
      const chat = storedChat();
      const work = held("done");
      const toolbox = createToolbox([tool("slow", work.wait, { timeoutMs: 10 * LEASE_MS })]);
      const first = chat.run([[call("a", "slow")], "Done."], { prompt: "Hi.", toolbox });
      await work.reached;
      await jest.advanceTimersByTimeAsync(3 * LEASE_MS);
      expect((await chat.run([], { prompt: "Hello?" })).error?.code).toBe("conflict");
      work.release();
      expect((await first).result?.text).toBe("Done.");
    });

    test("a run that waits for a slow model renews its lease", async () => {
      const chat = storedChat();
      const answer = held("Hello.");
      const first = chat.run([answer.wait], { prompt: "Hi." });
      await answer.reached;
      await jest.advanceTimersByTimeAsync(3 * LEASE_MS);
      expect((await chat.load()).state).toBe("running");
      answer.release();
      expect((await first).result?.text).toBe("Hello.");
    });

    test("a run that has ended renews nothing", async () => {
      const chat = storedChat();
      await chat.run(["Hello."], { prompt: "Hi." });
      const before = await chat.entries();
      await jest.advanceTimersByTimeAsync(3 * LEASE_MS);
      expect(await chat.entries()).toEqual(before);
    });
  });
});

describe("a process that was frozen", () => {
  async function overtakenBeforeItsCalls() {
    const chat = storedChat();
    const reply = held([call("r", "refund")]);
    const frozen = chat.run([reply.wait, "Late."], { prompt: "Refund it." });
    await reply.reached;
    outlastLease();
    const second = await chat.run([[call("s", "refund")], "Refunded."], { prompt: "Refund it." });
    reply.release();
    return { chat, second, frozen: await frozen };
  }

  test("it starts no call once another run has taken over", async () => {
    const { chat, second } = await overtakenBeforeItsCalls();
    expect(chat.refund.run).toHaveBeenCalledTimes(1);
    expect((await chat.load()).messages).toEqual(second.messages);
  });

  test("its conflict says that it lost its lease", async () => {
    const { frozen } = await overtakenBeforeItsCalls();
    expect(frozen.error).toMatchObject({ code: "conflict", message: expect.stringMatching(/lease/) });
  });

  test("it goes on if nobody took over", async () => {
    const chat = storedChat();
    const wake = () => (outlastLease(), [call("r", "refund")]);
    const { messages } = await chat.run([wake, "Refunded."], { prompt: "Refund it." });
    expect(resultsIn(messages).map(said)).toEqual(['"refunded"']);
  });

  test("frozen between two calls, it does not start the second after another run closed it", async () => {
    const chat = storedChat();
    const work = held("seen");
    const slow = tool("slow", work.wait);
    const toolbox = createToolbox([slow, chat.refund], { concurrency: 1 });
    const frozen = chat.run([[call("a", "slow"), call("r", "refund")]], { prompt: "Refund it.", toolbox });
    await work.reached;
    outlastLease();
    await chat.run(["Not sure."]);
    work.release();
    expect((await frozen).error.code).toBe("conflict");
    expect(chat.refund.run).not.toHaveBeenCalled();
  });
});

describe("a store that fails", () => {
  const down = () => Promise.reject(new Error("down"));

  test("results are saved although the store is down for 300 ms", async () => {
    const chat = storedChat();
    let isDown = false;
    chat.refund.run.mockImplementation(() => {
      isDown = true;
      void delay(300).then(() => (isDown = false));
      return "refunded";
    });
    const store = {
      load: (id) => (isDown ? down() : chat.store.load(id)),
      append: (...args) => (isDown ? down() : chat.store.append(...args)),
    };
    const { result } = await chat.run([[call("r", "refund")], "Refunded."], { prompt: "Refund it.", store });
    expect(result?.text).toBe("Refunded.");
    expect(resultsIn((await chat.load()).messages).map(said)).toEqual(['"refunded"']);
  });

  test("every save is tried again, and is stored once", async () => {
    const chat = storedChat();
    let appends = 0;
    const store = aroundAppend(chat.store, (write) => (appends++ % 2 === 0 ? down() : write()));
    const { messages } = await chat.run([[call("a", "look")], "Done."], { prompt: "Hi.", store });
    expect(textsIn(messages)).toEqual(["Hi.", "Done."]);
    expect((await chat.load()).messages).toEqual(messages);
  });

  test("a write that lands after it was reported as failed is no conflict", async () => {
    const chat = storedChat();
    let late;
    const store = aroundAppend(chat.store, async (write) => {
      if (!late) {
        late = write;
        return down();
      }
      const landing = late;
      late = undefined;
      await landing();
      return write();
    });
    const { result } = await chat.run([[call("a", "look")], "Done."], { prompt: "Hi.", store });
    expect(result?.text).toBe("Done.");
  });

  test("once the answer is saved, a store that goes down is no error", async () => {
    const chat = storedChat();
    const store = aroundAppend(chat.store, async (write) =>
      textsIn((await chat.load()).messages).includes("Hello.") ? down() : write(),
    );
    expect((await chat.run(["Hello."], { prompt: "Hi.", store })).result?.text).toBe("Hello.");
  });

  test("a conversation that is deleted during a run ends it, before any call starts", async () => {
    const chat = storedChat();
    const reply = () => chat.store.delete("c").then(() => [call("r", "refund")]);
    const { error } = await chat.run([reply], { prompt: "Refund it." });
    expect(error).toMatchObject({ code: "invalid_request", message: expect.stringMatching(/deleted/) });
    expect(chat.refund.run).not.toHaveBeenCalled();
  });

  test("after a prompt that could not be saved, going on never gives the older answer", async () => {
    const chat = storedChat();
    await chat.run(["Four."], { prompt: "Two and two?" });
    const lost = await chat.run(["Six."], {
      prompt: "Three and three?",
      store: aroundAppend(chat.store, down),
    });
    expect(lost.error.code).toBe("unavailable");
    expect((await chat.run([])).error?.code).toBe("invalid_request");
  });
});

describe("while an approved turn is being claimed", () => {
  const decisions = { p: APPROVED };

  /** Runs the approval, and calls `fault` in place of its append number `failing`. */
  async function approveWithFault(failing, fault) {
    const chat = storedChat();
    await chat.run([[call("p", "pay")]], { prompt: "Pay." });
    const controller = new AbortController();
    let appends = 0;
    const store = aroundAppend(chat.store, (write) =>
      appends++ === failing ? fault(write, () => controller.abort()) : write(),
    );
    await chat.run(["Paid."], { decisions, store, signal: controller.signal });
    return chat;
  }

  const faults = [
    ["an abort before the write", (write, abort) => (abort(), write())],
    ["an abort after the write", (write, abort) => write().then(abort)],
    ["a lost reply", (write) => write().then(() => Promise.reject(new Error("reset")))],
    [
      "an abort and a lost reply",
      (write, abort) => write().then(() => (abort(), Promise.reject(new Error("reset")))),
    ],
  ];

  describe.each([0, 1])("at append %i", (failing) => {
    test.each(faults)("after %s, the same decisions pay exactly once", async (_, fault) => {
      const chat = await approveWithFault(failing, fault);
      if (chat.pay.run.mock.calls.length === 0) expect((await chat.load()).state).toBe("paused");
      expect((await chat.run(["Paid."], { decisions })).result?.text).toBe("Paid.");
      expect(chat.pay.run).toHaveBeenCalledTimes(1);
    });
  });
});

test("of twenty first prompts at once, only one reaches the model", async () => {
  const store = memoryStore();
  const bedrock = await endpoint(() => "Hello.");
  const ask = (_, n) =>
    runConversation({ ...bedrock.options, store, conversationId: "c", prompt: `Hi ${n}.` });
  const outcomes = await Promise.allSettled(Array.from({ length: 20 }, ask));
  expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(19).fill("conflict"));
  expect(bedrock.requests).toHaveLength(1);
});

test("a run whose conversation was deleted adds nothing to a new one that has grown to the same length", async () => {
  const chat = storedChat();
  const staleReply = held([call("r", "refund")]);
  await chat.run(["Old answer."], { prompt: "Old question." });
  const stale = chat.run([staleReply.wait, "Refunded."], { prompt: "Refund it." });
  await staleReply.reached;

  await chat.store.delete("c");
  const newReply = held("Second answer.");
  await chat.run(["First answer."], { prompt: "First question." });
  const live = chat.run([newReply.wait], { prompt: "Second question." });
  await newReply.reached;

  staleReply.release();
  await stale;
  newReply.release();
  const { messages } = await live;
  expect(blocksIn(messages).map(({ text }) => text)).toEqual([
    "First question.",
    "First answer.",
    "Second question.",
    "Second answer.",
  ]);
  expect(await loadMessages(chat.store, "c")).toEqual(messages);
});
