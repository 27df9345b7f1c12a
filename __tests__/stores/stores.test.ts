import { randomBytes } from "node:crypto";
import { createToolbox, loadMessages, memoryStore, runConversation } from "converse-tools";
import { checkStore } from "converse-tools/testing";
import logV1 from "../fixtures/log-v1.json";
import { startDynamo } from "../support/dynamo.js";
import {
  afterTest,
  assistant,
  call,
  delay,
  endpoint,
  gate,
  image,
  largeTest,
  never,
  play,
  result,
  resultsIn,
  said,
  streamed,
  tool,
  user,
} from "../support/helpers.js";
import { databaseOfFile, emptyPostgresStore } from "../support/postgres.js";

const decisions = { p: { approved: true } };
const throttled = () => ({ error: "ThrottlingException" });
const db = databaseOfFile();

describe.each([
  ["memoryStore", async () => memoryStore()],
  ["dynamoStore", async () => (await startDynamo()).store],
  ["postgresStore", () => emptyPostgresStore(db)],
])("%s", (_, makeStore) => {
  let store, pay, toolbox;
  beforeEach(async () => {
    store = await makeStore();
    pay = tool("pay", () => delay(20).then(() => "paid"), { needsApproval: true });
    toolbox = createToolbox([pay, tool("look", () => 1)]);
  });
  const chat = (script, options = {}, run = runConversation) =>
    play(run, script, { store, conversationId: "c", toolbox, ...options });
  const approve = (script, options = {}) => chat(script, { prompt: undefined, decisions, ...options });
  const stored = () => loadMessages(store, "c");

  test("it passes checkStore", () => checkStore(store));

  test("it is a log: a taken seq is refused, ids are apart, and a conversation can be deleted", async () => {
    await store.append("c", 0, { version: 1, n: 0 });
    await store.append("d", 0, { version: 1, n: 9 });
    await expect(store.append("c", 0, { version: 1, n: 1 })).rejects.toMatchObject({ code: "conflict" });
    await expect(store.append("c", 2, { version: 1, n: 2 })).rejects.toMatchObject({ code: "conflict" });
    expect(await store.load("c")).toEqual([{ version: 1, n: 0 }]);
    await store.delete("c");
    expect([await store.load("c"), await store.load("d")]).toEqual([[], [{ version: 1, n: 9 }]]);
  });

  test("a conversation goes on from run to run, and what is stored is what is returned", async () => {
    await chat([[call("a", "look")], "One."]);
    const { messages, requests } = await chat(["Two."], { prompt: "More." }, streamed);
    expect(requests[0].messages).toHaveLength(5);
    expect(await stored()).toEqual(messages);
  });

  test("format version 1 opens, and an unknown version is a clear error", async () => {
    for (const [seq, entry] of logV1.entries()) await store.append("c", seq, entry);
    expect(await stored()).toEqual([
      user("See.", image()),
      assistant(call("a", "look")),
      user(result("a", "1")),
      assistant(call("p", "pay")),
    ]);
    expect((await approve(["Paid."])).result.text).toBe("Paid.");
    await store.append("new", 0, { version: 4 });
    expect((await chat([], { conversationId: "new" })).error.message).toMatch(/entry .* version 4.*Upgrade/);
  });

  test("twenty simultaneous approvals run the tool once, and its result is stored", async () => {
    await chat([[call("p", "pay")]]);
    const { options } = await endpoint(() => "Paid.");
    const outcomes = await Promise.all(
      Array.from({ length: 20 }, () =>
        runConversation({ ...options, store, conversationId: "c", toolbox, decisions }).catch(
          (error) => error,
        ),
      ),
    );
    expect(pay.run).toHaveBeenCalledTimes(1);
    expect(new Set(outcomes.map(({ status, code }) => status ?? code))).toEqual(
      new Set(["done", "conflict"]),
    );
    expect((await stored()).slice(2)).toEqual([user(result("p", '"paid"')), assistant("Paid.")]);
  });

  test("a prompt that arrives while a tool runs gets conflict, and the tool's result is kept", async () => {
    const [started, finish] = [gate(), gate()];
    toolbox = createToolbox([tool("slow", () => (started.open(), finish.opened))]);
    const first = chat([[call("a", "slow")], "Done."]);
    await started.opened;
    const second = await chat([], { prompt: "Hello?" });
    finish.open(7);
    expect([second.error.code, second.requests, (await first).result.text]).toEqual([
      "conflict",
      [],
      "Done.",
    ]);
    expect(resultsIn(await stored()).map(said)).toEqual(["7"]);
  });

  test("of two runs that ask at once, the loser runs no tool", async () => {
    const [lost, look] = [gate(), tool("look")];
    const { options } = await endpoint([() => lost.opened.then(() => [call("a", "look")]), "Done."]);
    const ask = (prompt) =>
      runConversation({
        ...options,
        store,
        conversationId: "c",
        toolbox: createToolbox([look]),
        prompt,
      }).catch((error) => (lost.open(), error));
    expect(
      (await Promise.all([ask("A"), ask("B")])).map(({ status, code }) => status ?? code).sort(),
    ).toEqual(["conflict", "done"]);
    expect(look.run).toHaveBeenCalledTimes(1);
  });

  test("an approval repeated after a failed model call goes on and pays nothing, nor does a third", async () => {
    await chat([[call("p", "pay")]]);
    const outcomes = [await approve(throttled), await approve(["Paid."]), await approve([])];
    expect(outcomes.map(({ error, result }) => error?.code ?? result.text)).toEqual([
      "throttled",
      "Paid.",
      "Paid.",
    ]);
    expect(pay.run).toHaveBeenCalledTimes(1);
  });

  test("an approval that a prompt has overtaken pays nothing", async () => {
    await chat([[call("p", "pay")]]);
    await chat(["Cancelled."], { prompt: "Never mind." });
    expect((await approve([])).result.text).toBe("Cancelled.");
    expect(pay.run).not.toHaveBeenCalled();
  });

  test("half an answer does not come back as a whole one", async () => {
    await chat([{ content: "Half", stopReason: "max_tokens" }]);
    expect((await chat([], { prompt: undefined, maxSteps: 0 })).result).toMatchObject({
      status: "max_tokens",
      partialText: "Half",
    });
  });

  test("an expired claim's calls are closed as unknown and never run again", async () => {
    const [started, controller] = [gate(), new AbortController()];
    pay = tool("pay", () => (started.open(), never()), { needsApproval: true, timeoutMs: 60_000 });
    toolbox = createToolbox([pay]);
    await chat([[call("p", "pay")]]);
    const stuck = approve([], { signal: controller.signal });
    await started.opened;
    const clock = jest.spyOn(Date, "now").mockReturnValue(Date.now() + 66_000);
    afterTest(() => clock.mockRestore());
    expect(said(resultsIn((await approve(["Not sure."])).messages)[0])).toMatch(/outcome is unknown/);
    controller.abort();
    expect((await stuck).error.code).toBe("conflict");
    expect(pay.run).toHaveBeenCalledTimes(1);
  });

  test("a refused or blocked prompt is withdrawn; a throttled one stays, until it turns out to be blocked", async () => {
    const { messages } = await chat(["Hello."]);
    await chat([{ error: "ValidationException" }], { prompt: "Refused." });
    await chat([{ content: "No.", stopReason: "guardrail_intervened" }], { prompt: "Blocked." });
    expect(await stored()).toEqual(messages);
    await chat(throttled, { prompt: "Bad." });
    expect(await stored()).toEqual([...messages, user("Bad.")]);
    await chat([{ content: "No.", stopReason: "guardrail_intervened" }], { prompt: undefined });
    expect(await stored()).toEqual(messages);
    expect((await chat([], { prompt: undefined, maxSteps: 0 })).result).toMatchObject({
      status: "done",
      text: "Hello.",
    });
  });

  largeTest(
    "a 3 MB image and 2,000 messages come back byte for byte, and a step's writes do not grow",
    async () => {
      const sizes = [];
      const measured = {
        load: store.load,
        append(id, seq, entry) {
          // An index is written once in many turns, and is no step's.
          if (!entry.isAside) sizes.push(JSON.stringify(entry).length);
          return store.append(id, seq, entry);
        },
      };
      const step = async (id) => {
        sizes.length = 0;
        await chat([[call(id, "look")], "Done."], { store: measured, cache: false });
        return [...sizes];
      };
      const early = await step("a");
      const bytes = randomBytes(3_000_000);
      await chat(["Nice."], { prompt: [{ text: "See." }, { image: { format: "png", source: { bytes } } }] });
      const filler = Array.from({ length: 1000 }, (_, n) => [
        user(`Question ${n} é😀 ${"x".repeat(1200)}`),
        assistant(`Answer ${n}`),
      ]);
      const { length } = await store.load("c");
      for (let n = 0; n < 100; n++)
        await store.append("c", length + n, {
          version: 1,
          messages: filler.slice(10 * n, 10 * n + 10).flat(),
        });

      const messages = await stored();
      expect(bytes.equals(messages[4].content[1].image.source.bytes)).toBe(true);
      expect(messages.slice(6)).toEqual(filler.flat());
      // An entry records its own number, which has more digits by now.
      expect(await step("b")).toEqual(early.map((size) => expect.closeTo(size, -2)));
    },
  );

  test("an append that landed but reported a failure is no failure", async () => {
    const flaky = {
      load: store.load,
      append: (...args) => store.append(...args).then(() => Promise.reject(new Error("reset"))),
    };
    const { messages, error } = await chat([[call("a", "look")], "Done."], { store: flaky });
    expect([error, await stored()]).toEqual([undefined, messages]);
  });

  test.each([
    [1, 0, /did not run/],
    [2, 1, /"ok"/],
  ])("if append %i fails, %i tools have run, and the error has their results", async (failing, ran, told) => {
    const look = tool("look");
    const broken = {
      load: store.load,
      append: (id, seq, entry) =>
        seq >= failing ? Promise.reject(new Error("down")) : store.append(id, seq, entry),
    };
    const { error } = await chat([[call("a", "look")]], {
      store: broken,
      toolbox: createToolbox([look]),
      deadline: new Date(Date.now() + 1000),
    });
    expect(error).toMatchObject({ code: "unavailable", cause: { message: "down" } });
    expect(look.run).toHaveBeenCalledTimes(ran);
    expect(resultsIn(error.messages).map(said)).toEqual([expect.stringMatching(told)]);
  });

  test("looking at what is pending changes nothing, even if the check fails or the toolbox is missing", async () => {
    await chat([[call("p", "pay")]]);
    for (const tools of [[pay], [{ ...pay, needsApproval: () => JSON.parse("{") }], []]) {
      const { result } = await chat([], { prompt: undefined, maxSteps: 0, toolbox: createToolbox(tools) });
      expect(result.pending).toEqual([{ toolUseId: "p", name: "pay", input: {}, waitsFor: "approval" }]);
    }
    await approve(["Paid."]);
    expect(pay.run).toHaveBeenCalledTimes(1);
  });

  test("a saved prompt that turns out to be too long does not wedge the conversation", async () => {
    const { messages } = await chat(["Hello."]);
    await chat(throttled, { prompt: "Far too long." });
    await chat(() => ({ error: { name: "ValidationException", message: "Input is too long" } }));
    expect(await stored()).toEqual(messages);
  });

  test("a run that is cancelled while it loads still saves its prompt", async () => {
    const slow = { ...store, load: (id) => delay(30).then(() => store.load(id)) };
    const { error } = await chat([], { store: slow, signal: AbortSignal.abort() });
    expect([error.code, await stored()]).toEqual(["aborted", [user("Hi.")]]);
  });

  test("a tool does not start once a slow hook has outlasted the lease and another run has taken over", async () => {
    const look = tool("look");
    async function slowHook(call, next) {
      const clock = jest.spyOn(Date, "now").mockReturnValue(Date.now() + 61_000);
      afterTest(() => clock.mockRestore());
      await chat(["Not sure."], { prompt: undefined });
      return next(call);
    }
    const { error } = await chat([[call("a", "look")], "Done."], {
      toolbox: createToolbox([look]),
      middleware: [{ tool: slowHook }],
    });
    expect(error.code).toBe("conflict");
    expect(look.run).not.toHaveBeenCalled();
  });
});
